package console

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

const serviceProxy = "/api/v1/namespaces/olm/services/https:catalogd:443/proxy"

// localConsole reads a stand-in for an API server, since a real one proxies to no Service on loopback.
// It has two ClusterCatalogs, of which the second is served by catalogServer.
func localConsole(t *testing.T, catalogServer http.HandlerFunc) http.Handler {
	api := http.NewServeMux()
	api.Handle(serviceProxy+"/", catalogServer)
	api.HandleFunc("GET /apis/olm.operatorframework.io/v1/clustercatalogs", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion": "olm.operatorframework.io/v1", "kind": "ClusterCatalogList", "items": [
			{"metadata": {"name": "loading"}},
			{"metadata": {"name": "main"}, "status": {"urls": {"base": "https://catalogd.olm.svc/catalogs/main"}}}]}`)
	})
	server := httptest.NewTLSServer(api)
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL, BearerToken: "user"}
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	console, err := NewLocal(Cluster{Name: "<i>staging</i>", Config: config})
	require.NoError(t, err)
	return console
}

func TestOnlyLoopbackAddressesMayBeListenedOn(t *testing.T) {
	for _, address := range []string{"127.0.0.1:8080", "localhost:0", "[::1]:80", "127.0.0.2:1"} {
		assert.NoError(t, CheckLoopback(address))
	}
	for _, address := range []string{":8080", "0.0.0.0:8080", "[::]:8080", "192.0.2.1:8080", "localhost.example:8080", "8080", ""} {
		assert.Error(t, CheckLoopback(address), address)
	}
}

func TestALocalConsoleAnswersOnlyThisMachineAndItsOwnPages(t *testing.T) {
	console := localConsole(t, func(http.ResponseWriter, *http.Request) {})
	for host, want := range map[string]int{
		"localhost": http.StatusOK, "LOCALHOST:1": http.StatusOK, "127.0.0.1:8080": http.StatusOK, "[::1]:8080": http.StatusOK,
		"rebound.example:8080": http.StatusForbidden, "localhost.example": http.StatusForbidden, "127.0.0.1.example": http.StatusForbidden,
	} {
		assert.Equal(t, want, ask(console, http.MethodPost, "http://"+host+"/graphql").Code, host)
	}
	for site, want := range map[string]int{"same-origin": http.StatusOK, "same-site": http.StatusForbidden, "cross-site": http.StatusForbidden} {
		assert.Equal(t, want, ask(console, http.MethodPost, "/graphql", "Sec-Fetch-Site", site).Code, site)
	}
	linked := ask(console, http.MethodGet, "/", "Sec-Fetch-Site", "cross-site")
	assert.Contains(t, linked.Body.String(), "&lt;i&gt;staging")

	remote := httptest.NewRecorder()
	console.ServeHTTP(remote, httptest.NewRequest(http.MethodGet, "http://localhost/", nil)) // It claims to come from 192.0.2.1.
	assert.Equal(t, http.StatusForbidden, remote.Code)
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		assert.Equal(t, http.StatusMethodNotAllowed, ask(console, method, "/console/api/extensions/a").Code)
	}
}

func TestTheProxyLendsTheUsersLoginToCatalogRoutesAlone(t *testing.T) {
	var seen []*http.Request
	console := localConsole(t, func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, r)
		w.Header().Set("Set-Cookie", "a=b")
		w.Header().Set("Content-Security-Policy", "default-src *")
		_, _ = io.WriteString(w, "<html>")
	})
	for path, method := range map[string]string{
		"/graphql": http.MethodPost, "/catalogs/main/api/v1/graphql": http.MethodPost, "/catalogs/main/api/v1/icons/a": http.MethodGet,
	} {
		seen = nil
		reply := ask(console, method, path, "Authorization", "Bearer other", "Impersonate-User", "admin", "Cookie", "c=d")
		require.Len(t, seen, 1, reply.Body.String())
		assert.Equal(t, serviceProxy+path, seen[0].URL.Path)
		assert.Equal(t, "Bearer user", seen[0].Header.Get("Authorization"))
		assert.Empty(t, seen[0].Header.Get("Impersonate-User")+seen[0].Header.Get("Cookie")+reply.Header().Get("Set-Cookie"))
		assert.Equal(t, []string{replyPolicy}, reply.Header().Values("Content-Security-Policy"))
	}

	seen = nil
	for _, path := range []string{"/metrics", "/api/v1/secrets", "/catalogs/main/api/v1/icons/..%2F..%2F..%2F..%2F..%2Fmetrics", "/catalogs/%2e%2e/api/v1/icons/a"} {
		assert.NotEqual(t, http.StatusOK, ask(console, http.MethodGet, path).Code, path)
	}
	assert.Empty(t, seen)
}

func TestWhatIsInTheWayIsSaidInPlainText(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   string
	}{
		{http.StatusServiceUnavailable, `{"kind": "Status", "message": "no endpoints available"}`, ": no endpoints available"},
		{http.StatusNotFound, "404 page not found", "not OLM v1's"},
		{http.StatusServiceUnavailable, "the catalogs are still loading", "the catalogs are still loading"},
	} {
		console := localConsole(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.body, c.status) })
		assert.Contains(t, ask(console, http.MethodPost, "/graphql").Body.String(), c.want)
	}
	assert.Contains(t, ask(localConsole(t, http.NotFound), http.MethodGet, "/console/api/extensions").Body.String(), "chandler manifests")
}
