package image

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// keyPair returns a certificate and its key, in PEM.
func (a authority) keyPair(t *testing.T, template *x509.Certificate) (cert, key string) {
	private := newSigstoreKey(t)
	der, err := x509.MarshalPKCS8PrivateKey(private.PrivateKey)
	require.NoError(t, err)
	return certPEM(a.issue(t, template, private.Public())), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// elsewhere has a registry's tokens and blobs served by another server, which is returned.
func elsewhere(t *testing.T, reg *testRegistry, secure bool) *httptest.Server {
	var store atomic.Value
	other := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			tokenAuth(w, r, nil)
			return
		}
		assert.Empty(t, r.Header.Get("Authorization"), "the storage gets no login")
		store.Load().(http.Handler).ServeHTTP(w, r)
	}))
	other.Config.ErrorLog = quiet
	if secure {
		other.StartTLS()
	} else {
		other.Start()
	}
	t.Cleanup(other.Close)
	reg.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		store.Store(next)
		switch {
		case r.Header.Get("Authorization") != "Bearer token-secret":
			turnAway(w, r, fmt.Sprintf(`Bearer realm="%s/token",service="test"`, other.URL))
		case r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, other.URL+r.URL.Path, http.StatusTemporaryRedirect)
		case r.Method == http.MethodPost:
			recorded := httptest.NewRecorder()
			next.ServeHTTP(recorded, r)
			w.Header().Set("Location", other.URL+recorded.Header().Get("Location"))
			w.WriteHeader(recorded.Code)
		default:
			next.ServeHTTP(w, r)
		}
	})
	return other
}

func TestTheTokenServiceAndTheStorageMayBeOtherHosts(t *testing.T) {
	for title, c := range map[string]struct{ registryTLS, otherTLS, insecure bool }{
		"all plain, on loopback":                 {},
		"an insecure registry with plain others": {registryTLS: true, insecure: true},
		"a plain registry with unknown others":   {otherTLS: true, insecure: true},
		"a plain registry with trusted others":   {otherTLS: true},
	} {
		t.Run(title, func(t *testing.T) {
			reg, dir := unstartedRegistry(t), t.TempDir()
			if c.registryTLS {
				reg.StartTLS()
			} else {
				reg.Start()
			}
			other := elsewhere(t, reg, c.otherTLS)
			// By name, so that the others' address is not the registry's.
			host := strings.Replace(reg.host, "127.0.0.1", "localhost", 1)
			opts := Options{AuthFile: write(t, dir, "auth.json", dockerConfig(host, "right-secret"))}
			if c.otherTLS {
				_, err := pullBundle(t, newClient(t, opts), host+"/bundle:v1")
				assert.ErrorContains(t, err, "unknown authority")
			}
			if c.insecure {
				opts.Insecure = []string{host}
			} else if c.otherTLS {
				opts.CAs = write(t, dir, "ca.crt", certPEM(other.Certificate()))
			}
			got, err := pullBundle(t, newClient(t, opts), pushBundle(t, opts, host+"/bundle:v1", "content"))
			require.NoError(t, err)
			assert.Equal(t, "content", got)
		})
	}
}

func TestARegistryBeyondLoopbackCannotSendAPullThere(t *testing.T) {
	reg := unstartedRegistry(t)
	reg.StartTLS()
	useProxy(t, reg)
	opts := Options{CAs: write(t, t.TempDir(), "ca.crt", reg.caPEM())}
	pushBundle(t, opts, reg.host+"/bundle:v1", "content")
	elsewhere(t, reg, true)
	_, err := pullBundle(t, newClient(t, opts), "example.com/bundle:v1")
	assert.ErrorContains(t, err, "private or link-local")
}

// This only rewrites headers, and sends nothing.
func TestWhichAddressesGetAStandIn(t *testing.T) {
	for address, want := range map[string]bool{
		"https://10.1.2.3:9000/a?b=c": true, "https://192.168.0.9/a": true, "https://[fd12::1]/a": true,
		"https://[fe80::1]/a": false, "https://127.0.0.1/a": false, "https://storage.example/a": false, "/relative": false,
		"http://storage.example/a": false, "https://172.16.0.1/own": false,
	} {
		g := &guard{registry: "172.16.0.1"}
		header := http.Header{"Location": {address}, "Www-Authenticate": {`Bearer service="x",realm="` + address + `"`}}
		g.showStandIns(header)
		shown := header.Get("Location")
		assert.Equal(t, want, shown != address, address)
		assert.Equal(t, `Bearer service="x",realm="`+shown+`"`, header.Get("WWW-Authenticate"))
		assert.Equal(t, address, g.behindStandIn(httptest.NewRequest(http.MethodGet, shown, nil)).URL.String())
	}
}

func TestARegistryThatWantsAClientCertificate(t *testing.T) {
	reg, ca, certs := unstartedRegistry(t), newAuthority(t), t.TempDir()
	reg.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	reg.TLS.ClientCAs.AddCert(ca.cert)
	reg.StartTLS()
	cert, key := ca.keyPair(t, &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	client, ref := newClient(t, Options{CertsDir: certs}), reg.host+"/bundle:v1"
	fill := func(dir string) {
		require.NoError(t, os.MkdirAll(dir, 0o700))
		write(t, dir, "ca.crt", reg.caPEM())
		write(t, dir, "client.cert", cert)
		write(t, dir, "client.key", key)
	}

	fill(filepath.Join(certs, "other.example"))
	_, err := pullBundle(t, client, ref)
	assert.ErrorContains(t, err, "unknown authority", "another registry's folder is not used")
	write(t, certs, "ca.crt", reg.caPEM())
	_, err = pullBundle(t, client, ref)
	assert.ErrorContains(t, err, "registry wants a client certificate")
	write(t, certs, "client.cert", cert)
	_, err = pullBundle(t, client, ref)
	assert.ErrorContains(t, err, "missing key client.key")

	fill(certs) // as a Secret is mounted
	pushBundle(t, Options{CertsDir: certs}, ref, "content")
	_, err = pullBundle(t, client, ref)
	assert.NoError(t, err)

	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	fill(filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "containers", "certs.d", reg.host))
	_, err = pullBundle(t, newClient(t, Options{}), ref)
	assert.NoError(t, err, "Podman's folder is read")
}

func secrets(configs ...string) func(context.Context) ([]PullSecret, error) {
	return func(context.Context) (all []PullSecret, _ error) {
		for i, config := range configs {
			all = append(all, PullSecret{fmt.Sprint("secret ", i), []byte(config)})
		}
		return all, nil
	}
}

func TestHoweverATokenServiceRefusesALoginTheNextIsTried(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity, http.StatusInternalServerError} {
		reg := startRegistry(t)
		ref := pushBundle(t, Options{}, reg.host+"/bundle:v1", "content")
		var public atomic.Bool
		reg.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch _, password, given := r.BasicAuth(); {
			case r.URL.Path == "/token" && (password == "right-secret" || (!given && public.Load())):
				_, _ = io.WriteString(w, `{"token":"token-secret"}`)
			case r.URL.Path == "/token":
				answer(status)(w, r, next)
			case r.Header.Get("Authorization") != "Bearer token-secret":
				turnAway(w, r, fmt.Sprintf(`Bearer realm="%s/token"`, reg.URL))
			default:
				next.ServeHTTP(w, r)
			}
		})
		stale, right := dockerConfig(reg.host, "stale"), dockerConfig(reg.host, "right-secret")
		_, err := pullBundle(t, newClient(t, Options{PullSecrets: secrets(stale, right)}), ref)
		assert.NoError(t, err, status)
		_, err = pullBundle(t, newClient(t, Options{PullSecrets: secrets(stale)}), ref)
		assert.ErrorContains(t, err, http.StatusText(status))
		public.Store(true)
		_, err = pullBundle(t, newClient(t, Options{PullSecrets: secrets(stale)}), ref)
		assert.NoError(t, err, status)
	}
}

func TestPingsAndTokensAreUsedAgainButNotARemovedLogin(t *testing.T) {
	reg, dir := unstartedRegistry(t), t.TempDir()
	reg.StartTLS()
	opts := Options{CAs: write(t, dir, "ca.crt", reg.caPEM())}
	ref := pushBundle(t, opts, reg.host+"/bundle:v1", "content")
	opts.AuthFile = write(t, dir, "auth.json", fmt.Sprintf(`{%q:{"username":"robot","password":"stale"},%q:{"username":"robot","password":"right-secret"}}`, reg.host+"/bundle", reg.host))
	client := newClient(t, opts)
	_, err := pullBundle(t, client, ref)
	require.NoError(t, err)

	var overhead atomic.Int32
	reg.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/token" || r.URL.Path == "/v2/" {
			overhead.Add(1)
		}
		tokenAuth(w, r, next)
	})
	_, err = pullBundle(t, client, ref)
	require.NoError(t, err, "a registry that starts to want a login is noticed at once")
	overhead.Store(0)
	var pulls sync.WaitGroup
	for range 20 {
		pulls.Go(func() {
			_, err := client.PullBundle(t.Context(), ref)
			assert.NoError(t, err)
		})
	}
	pulls.Wait()
	assert.Zero(t, overhead.Load())

	write(t, dir, "auth.json", "{}")
	_, err = pullBundle(t, client, ref)
	assert.ErrorContains(t, err, "there are no credentials")
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	limited := func(retryAfter string) (reg *testRegistry, ref string, times chan time.Time) {
		reg, times = startRegistry(t), make(chan time.Time, 100)
		ref = pushBundle(t, Options{}, reg.host+"/bundle:v1", "content")
		reg.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if times <- time.Now(); len(times) > 1 {
				next.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		return reg, ref, times
	}

	_, ref, times := limited("1")
	_, err := pullBundle(t, newClient(t, Options{}), ref)
	require.NoError(t, err)
	refusedAt := <-times
	assert.GreaterOrEqual(t, (<-times).Sub(refusedAt), time.Second)

	for _, long := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		_, ref, times = limited(long)
		client := newClient(t, Options{})
		for range 2 {
			_, err = pullBundle(t, client, ref)
			assert.ErrorContains(t, err, "429 Too Many Requests, and is not asked again until its Retry-After has passed")
		}
		assert.Len(t, times, 1)
	}
	for _, odd := range []string{"soon", "-5", "0"} {
		_, ref, _ = limited(odd)
		_, err = pullBundle(t, newClient(t, Options{}), ref)
		assert.NoError(t, err)
	}
}

func TestABlockedMirrorIsNotUsed(t *testing.T) {
	origin, mirror := startRegistry(t), startRegistry(t)
	pushBundle(t, Options{}, origin.host+"/op:v1", "from the origin")
	mirror.inject(func(http.ResponseWriter, *http.Request, http.Handler) { t.Error("the mirror was asked") })
	conf := fmt.Sprintf("[[registry]]\nlocation = %q\nmirror = [{location = '%s/copy'}]\n[[registry]]\nlocation = %[2]q\nblocked = true", origin.host, mirror.host)
	got, err := pullBundle(t, newClient(t, Options{RegistriesConf: write(t, t.TempDir(), "registries.conf", conf)}), origin.host+"/op:v1")
	require.NoError(t, err)
	assert.Equal(t, "from the origin", got)
}

func TestABadCertificateCostsOnlyItself(t *testing.T) {
	reg, dir := unstartedRegistry(t), t.TempDir()
	reg.StartTLS()
	const bad = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n-----BEGIN CERTIFICATE-----\ntorn!\n-----END CERTIFICATE-----\n"
	write(t, dir, "a.crt", "nothing")
	opts := Options{CAs: filepath.Dir(write(t, dir, "bundle.crt", bad+reg.caPEM()))}
	pushBundle(t, opts, reg.host+"/bundle:v1", "content")
	assert.ErrorContains(t, newClient(t, opts).Faults(), "2 of the 3 certificates in "+filepath.Join(dir, "bundle.crt")+" cannot be read")

	_, err := NewClient(Options{CAs: filepath.Join(dir, "a.crt")})
	assert.ErrorContains(t, err, "a.crt holds no certificate")
}

func TestALenientClientPullsNothingUntilItsFilesAreMended(t *testing.T) {
	reg, conf, policy := startRegistry(t), t.TempDir(), policyDir(t, "{", "")
	ref := pushBundle(t, Options{}, reg.host+"/bundle:v1", "content")
	write(t, conf, "a.conf", "[[registry]")
	client := newClient(t, Options{Lenient: true, RegistriesConf: conf, SignaturePolicy: policy, AuthFile: write(t, conf, "auth.json", "{")})
	for _, file := range []struct{ dir, name, mended string }{{policy, PolicyFile, requiring(accept)}, {conf, "a.conf", "[[registry]]\nlocation = 'a.test'\nbloked = true"}} {
		_, err := pullBundle(t, client, ref)
		assert.ErrorAs(t, err, new(*SettingsError))
		assert.ErrorContains(t, err, file.dir)
		assert.ErrorContains(t, client.Faults(), file.dir)
		write(t, file.dir, file.name, file.mended)
	}
	_, err := pullBundle(t, client, ref)
	assert.NoError(t, err)
	assert.ErrorContains(t, client.Faults(), "a.conf: the unknown key registry.bloked is ignored")
}
