package image

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.podman.io/image/v5/pkg/tlsclientconfig"
	"golang.org/x/net/http/httpproxy"
	"k8s.io/apimachinery/pkg/util/cache"
)

// reuseFor is how long a ping, a token and the user's login are used again. A token lasts for a minute at least.
const reuseFor = 30 * time.Second

// connections is what a client keeps between calls.
type connections struct {
	caPath, certsDir string
	proxy            func(*url.URL) (*url.URL, error)
	plain            sync.Map // the hosts that last answered without TLS
	// recent has keys of the types pingKey, holdKey, sessionKey and userLoginKey.
	recent *cache.Expiring

	mu    sync.Mutex
	pools map[poolKey]*pool
}

type poolKey struct {
	certs    string
	insecure bool
}

// pool is the connections that one set of TLS files allows. It is replaced when they change.
type pool struct {
	*http.Transport
	files [sha256.Size]byte
	// skipped says which of the files could not be used.
	skipped error
}

func newConnections(opts Options) *connections {
	return &connections{
		caPath: opts.CAs, certsDir: opts.CertsDir, proxy: httpproxy.FromEnvironment().ProxyFunc(),
		recent: cache.NewExpiring(), pools: map[poolKey]*pool{},
	}
}

// certsOf returns the registry's folder in the first certs.d that has one. The files at the top of the
// client's own serve the other registries, since a mounted Secret has no folders.
func (c *connections) certsOf(host string) string {
	for _, dir := range append([]string{c.certsDir}, defaultCertsDirs()...) {
		if dir != "" && filepath.IsLocal(host) && isDir(filepath.Join(dir, host)) {
			return filepath.Join(dir, host)
		}
	}
	return c.certsDir
}

// poolFor leaves out a file that cannot be used. Trusting less is safe, and a handshake that fails names the file.
func (c *connections) poolFor(host string, insecure bool) *pool {
	key := poolKey{c.certsOf(host), insecure}
	files := checksum(c.caPath, key.certs)
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.pools[key]; old != nil && old.files == files {
		return old
	} else if old != nil {
		old.CloseIdleConnections()
	}

	config := &tls.Config{InsecureSkipVerify: insecure}
	cas, skipped := readCAs(c.caPath)
	if len(cas) > 0 {
		var err error
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		for _, ca := range cas {
			config.RootCAs.AddCert(ca)
		}
	}
	if key.certs != "" {
		if err := tlsclientconfig.SetupCertificates(key.certs, config); err != nil {
			skipped = errors.Join(skipped, fmt.Errorf("reading %s: %w", key.certs, err))
		}
	}
	config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		for i := range config.Certificates {
			if request.SupportsCertificate(&config.Certificates[i]) == nil {
				return &config.Certificates[i], nil
			}
		}
		if unmet, ok := request.Context().Value(unmetKey{}).(*atomic.Bool); ok {
			unmet.Store(true)
		}
		return &tls.Certificate{}, nil // The registry may do without.
	}
	c.pools[key] = &pool{files: files, skipped: skipped, Transport: &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return c.proxy(r.URL) },
		TLSClientConfig:     config,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
		// Dials outlive the requests that start them, and a dead HTTP/2 connection would be used again.
		DialContext:         (&net.Dialer{Timeout: 5 * time.Minute}).DialContext,
		TLSHandshakeTimeout: 5 * time.Minute,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}}
	return c.pools[key]
}

// unmetKey finds where a handshake notes that it had no client certificate to give. Under TLS 1.3 the refusal
// comes later, as any of several errors.
type unmetKey struct{}

var errNoClientCertificate = errors.New("the registry wants a client certificate, and certs.d has none from an authority that it accepts")

// RoundTrip says what the files lack if that is why a request fails.
func (p *pool) RoundTrip(request *http.Request) (*http.Response, error) {
	var unmet atomic.Bool
	response, err := p.Transport.RoundTrip(request.WithContext(context.WithValue(request.Context(), unmetKey{}, &unmet)))
	if err == nil || request.Context().Err() != nil {
		return response, err
	}
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		return nil, handshakeError{explain(err), p.skipped}
	}
	if unmet.Load() {
		return nil, handshakeError{errNoClientCertificate, p.skipped}
	}
	return nil, err
}

func (c *connections) closeIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pool := range c.pools {
		pool.CloseIdleConnections()
	}
}
