package image

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
)

const (
	maxRedirects = 10
	userAgent    = "chandler"
)

var errKnownPlain = errors.New("TLS was skipped")

// connect parses a source and returns the transport that its trust calls for.
func (c *Client) connect(from source) (name.Reference, *guard, error) {
	ref, err := name.ParseReference(from.ref)
	if err != nil {
		return nil, nil, errors.New("that is not a valid image reference")
	}
	host := ref.Context().RegistryStr()
	g := &guard{connections: c.connections, registry: host, stall: c.opts.StallTimeout}
	g.insecure = from.insecure || slices.ContainsFunc(c.opts.Insecure, func(h string) bool { return canonicalHost(h) == canonicalHost(host) })
	g.pool = c.connections.poolFor(canonicalHost(host), g.insecure)
	if g.mayBePlain(host) {
		ref, err = name.ParseReference(from.ref, name.Insecure)
	}
	return ref, g, err
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// guard carries the requests for one registry, its token service and its storage. It enforces what the library leaves
// open: that would speak plain HTTP to any private address, follow redirects for ever, and wait for ever.
type guard struct {
	*connections
	registry string
	// insecure holds for every host that the registry names, as under CRI-O.
	insecure bool
	pool     *pool
	stall    time.Duration
	standIns sync.Map // a host as the library sees it, to a url.URL
}

func (g *guard) mayBePlain(host string) bool {
	return g.insecure || (isLoopback(g.registry) && isLoopback(host))
}

func (g *guard) RoundTrip(shown *http.Request) (response *http.Response, err error) {
	request := g.behindStandIn(shown)
	if err := g.admit(request); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	if request.URL.Host == g.registry && request.URL.Path == "/v2/" {
		response, err = g.ping(request)
	} else if response, err = g.send(request); err != nil || response.StatusCode == http.StatusUnauthorized {
		// The registry may have changed its ways.
		g.recent.Delete(pingKey{g.pool, "http", g.registry})
		g.recent.Delete(pingKey{g.pool, "https", g.registry})
	}
	if err != nil {
		return nil, err
	}
	response.Request = shown
	if err := limitManifest(response); err != nil {
		return nil, err
	}
	g.showStandIns(response.Header)
	return response, nil
}

func (g *guard) admit(request *http.Request) error {
	if host := request.URL.Host; request.URL.Scheme == "http" && !g.mayBePlain(host) {
		return fmt.Errorf("refusing plain HTTP to %s, which is not marked as insecure", host)
	}
	redirects := 0
	for r := request; r != nil && r.Response != nil; r = r.Response.Request {
		if redirects++; redirects > maxRedirects {
			return errors.New("the registry redirects in a loop")
		}
	}
	return g.awaitHold(request.Context())
}

func (g *guard) send(request *http.Request) (*http.Response, error) {
	response, err := sendWatched(g.pool, request, g.stall)
	if err == nil {
		g.noteHold(response)
	}
	return response, err
}

type pingKey struct {
	pool         *pool
	scheme, host string
}

// ping answers from memory where it can, since the library pings for each repository and login.
func (g *guard) ping(request *http.Request) (*http.Response, error) {
	key, plain := pingKey{g.pool, request.URL.Scheme, g.registry}, request.URL.Scheme == "http"
	if _, known := g.plain.Load(g.registry); known && !plain && g.mayBePlain(g.registry) {
		return nil, errKnownPlain
	}
	if earlier, ok := g.recent.Get(key); ok {
		return bodiless(earlier.(*http.Response)), nil
	}
	response, err := g.send(request)
	// Only a registry's own answers count. A redirect to TLS, or a proxy's error, would shut TLS out for good.
	if err == nil && (response.StatusCode == http.StatusOK || response.StatusCode == http.StatusUnauthorized) {
		g.recent.Set(key, bodiless(response), reuseFor)
		if plain {
			g.plain.Store(g.registry, true)
		}
	} else if plain {
		g.plain.Delete(g.registry)
	}
	return response, err
}

func bodiless(response *http.Response) *http.Response {
	return &http.Response{StatusCode: response.StatusCode, Header: response.Header.Clone(), Body: http.NoBody}
}
