// Package server serves the catalogs of a store over HTTP.
package server

import (
	"fmt"
	"net/http"

	"github.com/chandler-olm/chandler/internal/store"
)

// Options configure the handler. The zero value works.
type Options struct {
	// Console is served at every path that is not a catalog route. It may be nil.
	Console http.Handler
}

type server struct {
	store *store.Store
}

// New returns the handler for /catalogs/… and /graphql.
func New(catalogs *store.Store, options Options) http.Handler {
	s := &server{store: catalogs}
	api := http.NewServeMux()
	const base = "/catalogs/{catalog}/api/v1/"
	api.Handle("GET "+base+"all", s.withCatalog(s.serveAll))
	api.Handle("GET "+base+"metas", s.withCatalog(s.serveMetas))

	mux := http.NewServeMux()
	mux.HandleFunc("/catalogs/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		api.ServeHTTP(w, r)
	})
	if options.Console != nil {
		mux.Handle("/", options.Console)
	}
	return mux
}

// withCatalog looks the snapshot up once, so that the whole reply comes from that one.
func (s *server) withCatalog(serve func(http.ResponseWriter, *http.Request, *store.Snapshot)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		snapshot, ok := s.store.Get(r.PathValue("catalog"))
		if !ok {
			http.Error(w, fmt.Sprintf("there is no catalog %q", r.PathValue("catalog")), http.StatusNotFound)
			return
		}
		serve(w, r, snapshot)
	}
}
