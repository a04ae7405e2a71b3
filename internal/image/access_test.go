package image

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (reg *testRegistry) caPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: reg.Certificate().Raw}))
}

func dockerConfig(key, password string) string {
	return fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, key, base64.StdEncoding.EncodeToString([]byte("robot:"+password)))
}

// turnAway echoes the credentials, as a careless registry might.
func turnAway(w http.ResponseWriter, r *http.Request, challenge string) {
	_, password, _ := r.BasicAuth()
	w.Header().Set("WWW-Authenticate", challenge)
	w.WriteHeader(http.StatusUnauthorized)
	fmt.Fprintf(w, `{"errors":[{"code":"UNAUTHORIZED","message":"bad %s %s"}]}`, password, r.Header.Get("Authorization"))
}

func basicAuth(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if _, password, _ := r.BasicAuth(); password != "right-secret" {
		turnAway(w, r, `Basic realm="test"`)
		return
	}
	next.ServeHTTP(w, r)
}

func tokenAuth(w http.ResponseWriter, r *http.Request, next http.Handler) {
	switch {
	case r.URL.Path == "/token":
		basicAuth(w, r, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"token":"token-secret"}`) }))
	case r.Header.Get("Authorization") != "Bearer token-secret":
		turnAway(w, r, fmt.Sprintf(`Bearer realm="https://%s/token",service="test"`, r.Host))
	default:
		next.ServeHTTP(w, r)
	}
}

func TestLoginsOverTLS(t *testing.T) {
	for scheme, gate := range map[string]fault{"basic": basicAuth, "token": tokenAuth} {
		t.Run(scheme, func(t *testing.T) {
			reg, dir := unstartedRegistry(t), t.TempDir()
			reg.EnableHTTP2 = true
			reg.StartTLS()
			reg.inject(gate)
			cas, ref := write(t, dir, "ca.crt", reg.caPEM()), reg.host+"/team/bundle:v1"
			right, wrong := dockerConfig(reg.host, "right-secret"), dockerConfig(reg.host+"/team", "wrong-secret")
			pushBundle(t, Options{CAs: cas, AuthFile: write(t, dir, "push.json", right)}, ref, "content")

			var secrets []PullSecret
			client := newClient(t, Options{CAs: cas, PullSecrets: func(context.Context) ([]PullSecret, error) {
				return secrets, errors.New("one is unreadable")
			}})
			_, err := pullBundle(t, client, ref)
			assert.ErrorContains(t, err, "401 Unauthorized (UNAUTHORIZED): there are no credentials for "+reg.host)
			assert.ErrorContains(t, err, "one is unreadable")

			secrets = []PullSecret{{"the old one", []byte(wrong)}, {"the torn one", []byte(`{"auths": wrong-secret`)}}
			_, err = pullBundle(t, client, ref)
			require.ErrorContains(t, err, "refused the credentials from the old one")
			assert.ErrorContains(t, err, "the torn one is not a Docker configuration")
			assert.NotContains(t, err.Error(), "-secret")
			assert.NotContains(t, err.Error(), base64.StdEncoding.EncodeToString([]byte("robot:")))

			secrets = append(secrets, PullSecret{"the new one", []byte(right)})
			_, err = pullBundle(t, client, ref)
			assert.NoError(t, err, "each login that fits is tried")
			_, err = client.Resolve(t.Context(), reg.host+"/team/bundle:absent")
			assert.ErrorContains(t, err, "not found", "a missing tag is not blamed on the login")

			file := write(t, dir, "auth.json", wrong)
			client = newClient(t, Options{CAs: cas, AuthFile: file})
			_, err = pullBundle(t, client, ref)
			require.Error(t, err)
			write(t, dir, "auth.json", "\ufeff"+right)
			_, err = pullBundle(t, client, ref)
			assert.NoError(t, err, "the file is read again")

			t.Setenv("DOCKER_CONFIG", filepath.Dir(write(t, dir, "config.json", right)))
			_, err = pullBundle(t, newClient(t, Options{CAs: cas}), ref)
			assert.NoError(t, err, "the user's Docker login is used")
		})
	}
}

func TestAnOpenRegistryCostsNoSearchForLogins(t *testing.T) {
	pushBundle(t, Options{PullSecrets: func(context.Context) ([]PullSecret, error) {
		t.Error("the pull secrets were read")
		return nil, nil
	}}, startRegistry(t).host+"/bundle:v1", "content")
}

func TestWhichKeysFitARepository(t *testing.T) {
	for _, c := range []struct {
		key, repo string
		want      bool
	}{
		{"reg.example", "reg.example/a/b", true},
		{"https://REG.example/v2/", "reg.example/a/b", true},
		{"reg.example:443", "reg.example/a/b", true},
		{"reg.example/a", "reg.example/a/b", true},
		{"*.example", "reg.example/a/b", true},
		{"https://index.docker.io/v1/", "docker.io/a/b", true},
		{"[::1]:5000", "[::1]:5000/a/b", true},
		{"reg.example/a", "reg.example/ab/c", false},
		{"reg.example", "reg.example:5000/a/b", false},
		{"reg.example", "reg.example.test/a/b", false},
		{"*.example", "deep.reg.example/a/b", false},
	} {
		// The older format, without "auths".
		logins, err := parseLogins(PullSecret{Config: fmt.Appendf(nil, `{%q:{"username":"u","password":"p"}}`, c.key)})
		require.NoError(t, err)
		repo, err := name.NewRepository(c.repo)
		require.NoError(t, err)
		assert.Equal(t, c.want, logins[0].fits(repo), "%s for %s", c.key, c.repo)
	}
}

func TestExtraCAsAreReadAgain(t *testing.T) {
	reg, dir := unstartedRegistry(t), t.TempDir()
	reg.StartTLS()
	ref := pushBundle(t, Options{Insecure: []string{reg.host}}, reg.host+"/bundle:v1", "content")
	write(t, dir, "README", "not a certificate")
	client := newClient(t, Options{CAs: dir})

	_, err := pullBundle(t, client, ref)
	assert.ErrorContains(t, err, "signed by an unknown authority")
	for _, content := range []string{reg.caPEM(), "\ufeff" + strings.ReplaceAll(reg.caPEM(), "\n", "\r\n"), string(reg.Certificate().Raw)} {
		write(t, dir, "ca.crt", content)
		_, err = pullBundle(t, client, ref)
		assert.NoError(t, err)
	}
	write(t, dir, "ca.crt", "torn")
	_, err = pullBundle(t, client, ref)
	assert.ErrorContains(t, err, "ca.crt holds no certificate")
}

// useProxy sends every host that is not on loopback to the registry, so no name is ever looked up.
func useProxy(t *testing.T, reg *testRegistry) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			reg.Config.Handler.ServeHTTP(w, r)
			return
		}
		upstream, err := net.Dial("tcp", reg.host)
		require.NoError(t, err)
		defer upstream.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		require.NoError(t, err)
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(upstream, client) }()
		_, _ = io.Copy(client, upstream)
	}))
	t.Cleanup(proxy.Close)
	for name, value := range map[string]string{"HTTPS_PROXY": proxy.URL, "HTTP_PROXY": proxy.URL, "NO_PROXY": "none.test"} {
		t.Setenv(name, value)
		t.Setenv(strings.ToLower(name), value)
	}
}

func TestPullThroughAProxy(t *testing.T) {
	reg := unstartedRegistry(t)
	reg.StartTLS()
	useProxy(t, reg)
	opts := Options{CAs: write(t, t.TempDir(), "ca.crt", reg.caPEM())}
	pushBundle(t, opts, reg.host+"/bundle:v1", "content")
	got, err := pullBundle(t, newClient(t, opts), "example.com/bundle:v1") // the name in httptest's certificate
	require.NoError(t, err)
	assert.Equal(t, "content", got)
}

func TestPlainHTTPBeyondLoopbackNeedsASetting(t *testing.T) {
	reg := startRegistry(t)
	useProxy(t, reg)
	pushBundle(t, Options{}, reg.host+"/bundle:v1", "content")
	// The library on its own would speak plain HTTP to the second.
	for _, host := range []string{"registry.test", "registry.localhost:5000"} {
		_, err := pullBundle(t, newClient(t, Options{}), host+"/bundle:v1")
		assert.ErrorContains(t, err, "speaks plain HTTP")
		_, err = pullBundle(t, newClient(t, Options{Insecure: []string{host}}), host+"/bundle:v1")
		assert.NoError(t, err)
		conf := write(t, t.TempDir(), "registries.conf", fmt.Sprintf("[[registry]]\nlocation = %q\ninsecure = true", host))
		_, err = pullBundle(t, newClient(t, Options{RegistriesConf: conf}), host+"/bundle:v1")
		assert.NoError(t, err)
	}
}

// Port 80 of a registry with TLS often redirects, or belongs to something else.
func TestAnInsecureRegistryIsNotTakenForPlainByAnyAnswerOnPort80(t *testing.T) {
	for _, code := range []int{http.StatusPermanentRedirect, http.StatusNotFound} {
		reg := unstartedRegistry(t)
		reg.StartTLS()
		useProxy(t, reg)
		pushBundle(t, Options{Insecure: []string{reg.host}}, reg.host+"/bundle:v1", "content")
		var down atomic.Bool
		reg.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch {
			case r.TLS == nil:
				http.Redirect(w, r, "https://"+r.Host+r.URL.Path, code)
			case down.Load():
				w.WriteHeader(http.StatusServiceUnavailable)
			default:
				next.ServeHTTP(w, r)
			}
		})
		client := newClient(t, Options{Insecure: []string{"registry.test"}})

		down.Store(true)
		_, err := pullBundle(t, client, "registry.test/bundle:v1")
		require.Error(t, err)
		down.Store(false)
		_, err = pullBundle(t, client, "registry.test/bundle:v1")
		assert.NoError(t, err, "after a %d", code)
	}
}
