package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	pageSize = 100
	clients  = 32
	// stride is a prime, so that successive requests spread over the whole catalog.
	stride = 7919
)

// request is a GraphQL query, or else a GET of a route.
type request struct {
	query, route string
	gzip         bool
}

type workload struct {
	name    string
	request func(n int) request
}

// pages asks for the page at each of the offsets in turn.
func pages(offsets []int, fields string) func(int) request {
	return func(n int) request {
		return request{query: fmt.Sprintf(`{ olmbundles(limit: %d, offset: %d) { %s } }`, pageSize, offsets[n*stride%len(offsets)], fields)}
	}
}

const withProperties = "name properties { type value }"

// offsets lists those of all full pages, and those of the tenth of them that are the largest.
func (c *content) offsets() (all, largest []int) {
	sizes := make([]int, c.bundles-pageSize+1)
	for offset := range sizes {
		all = append(all, offset)
		for _, size := range c.bundleSizes[offset:][:pageSize] {
			sizes[offset] += size
		}
	}
	largest = slices.SortedFunc(slices.Values(all), func(a, b int) int { return sizes[b] - sizes[a] })
	return all, largest[:1+len(all)/10]
}

func (c *content) workloads() []workload {
	all, largest := c.offsets()
	metas := func(n int) string { return "metas?package=" + url.QueryEscape(c.packages[n*stride%len(c.packages)]) }
	return []workload{
		{"100 bundles, name package image", pages(all, "name package image")},
		{"100 bundles with properties", pages(all, withProperties)},
		{"100 bundles with properties, the largest pages", pages(largest, withProperties)},
		{"metas?package=", func(n int) request { return request{route: metas(n)} }},
		{"metas?package= with gzip", func(n int) request { return request{route: metas(n), gzip: true} }},
		{"all", func(int) request { return request{route: "all"} }},
		{"all with gzip, after the first", func(int) request { return request{route: "all", gzip: true} }},
		{"Every package's name, display name and head", func(int) request {
			return request{query: `{ packages(first: 100000) { nodes { name displayName defaultChannel { head { version } } } } }`}
		}},
		{"Which bundles provide an API", func(n int) request {
			api := c.apis[n*stride%len(c.apis)]
			return request{query: fmt.Sprintf(`{ bundles(providesAPI: {group: %q, kind: %q}) { totalCount nodes { name package version } } }`, api.Group, api.Kind)}
		}},
	}
}

// send returns the size of the reply, and fails for one that has errors.
func (s *server) send(ctx context.Context, r request) (int64, error) {
	method, route, body := http.MethodGet, r.route, []byte(nil)
	if r.query != "" {
		method, route = http.MethodPost, "graphql"
		body, _ = json.Marshal(map[string]string{"query": r.query})
	}
	call, err := http.NewRequestWithContext(ctx, method, s.url+"/catalogs/bench/api/v1/"+route, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	call.Header.Set("Content-Type", "application/json")
	if r.gzip {
		call.Header.Set("Accept-Encoding", "gzip")
	}
	response, err := s.client.Do(call)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	size, err := io.Copy(io.Discard, response.Body)
	// Only a reply with errors is marked as not to be stored.
	if err == nil && (response.StatusCode != http.StatusOK || response.Header.Get("Cache-Control") == "no-store" || size == 0) {
		err = fmt.Errorf("%+v failed, with status %s", r, response.Status)
	}
	return size, err
}

func (b *bench) measureRequests(ctx context.Context, s *server, load workload) error {
	if _, err := s.send(ctx, load.request(0)); err != nil {
		return err
	}
	before, err := s.usage(ctx)
	var sent int
	var size int64
	for after := before; err == nil; after, err = s.usage(ctx) {
		if spent := after.cpu - before.cpu; spent >= b.budget && sent > 0 {
			b.record(load.name, "%.2f ms CPU, %.0f kB", spent.Seconds()*1e3/float64(sent), float64(size)/1e3/float64(sent))
			break
		}
		for range max(sent/2, 5) {
			sent++
			n, err := s.send(ctx, load.request(sent))
			if err != nil {
				return err
			}
			size += n
		}
	}
	return err
}

func (b *bench) measureMemory(ctx context.Context, s *server, next func(int) request) error {
	const each = 20
	group, running := errgroup.WithContext(ctx)
	for client := range clients {
		group.Go(func() error {
			for n := range each {
				if _, err := s.send(running, next(client*each+n)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	done := make(chan error, 1)
	go func() { done <- group.Wait() }()
	for peak := 0.0; ; {
		used, err := s.usage(ctx)
		if err != nil {
			return err
		}
		peak = max(peak, used.heapAndStacks)
		select {
		case err := <-done:
			b.record("Heap and stacks, 32 concurrent property queries", "%.0f MiB, all %d answered", peak/(1<<20), clients*each)
			return err
		case <-time.After(5 * time.Millisecond):
		}
	}
}
