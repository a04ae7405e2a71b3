package image

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// onPath lets change write the answer to requests whose path holds part, given the real body.
func onPath(part string, change func(w http.ResponseWriter, r *http.Request, body []byte)) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.URL.Path, part) {
			next.ServeHTTP(w, r)
			return
		}
		recorded := httptest.NewRecorder()
		next.ServeHTTP(recorded, r)
		maps.Copy(w.Header(), recorded.Header())
		change(w, r, recorded.Body.Bytes())
	}
}

func answer(status int) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"errors":[{"code":"UNAVAILABLE","message":"request %s"}]}`, rand.Text())
	}
}

func cutShort(w http.ResponseWriter, _ *http.Request, body []byte) {
	_, _ = w.Write(body[:len(body)/2])
	w.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func TestAFaultGivesTheSameErrorEveryTimeAndThenClears(t *testing.T) {
	for title, c := range map[string]struct {
		fault fault
		want  string
	}{
		"rate limit":   {answer(http.StatusTooManyRequests), "429 Too Many Requests"},
		"server error": {answer(http.StatusServiceUnavailable), "503 Service Unavailable (UNAVAILABLE)"},
		"hang":         {func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }, "no progress for 2s"},
		"hang in a blob": {onPath("/blobs/", func(w http.ResponseWriter, r *http.Request, body []byte) {
			_, _ = w.Write(body[:20])
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}), "no progress for 2s"},
		"dropped connection": {func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }, "cut short"},
		"blob cut short":     {onPath("/blobs/", cutShort), "cut short"},
		"altered blob": {onPath("/blobs/", func(w http.ResponseWriter, _ *http.Request, body []byte) {
			body[4]++ // gzip's timestamp, which only the digest covers
			_, _ = w.Write(body)
		}), "checksum"},
		"altered manifest": {onPath("/manifests/", func(w http.ResponseWriter, _ *http.Request, body []byte) {
			body[len(body)-1] = ' '
			_, _ = w.Write(body)
		}), "does not match requested digest"},
		"redirect loop": {onPath("/blobs/", func(w http.ResponseWriter, r *http.Request, _ []byte) {
			w.Header().Del("Content-Length")
			http.Redirect(w, r, r.URL.Path+"?signature="+rand.Text(), http.StatusFound)
		}), "redirects in a loop"},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			reg := startRegistry(t)
			ref := pushBundle(t, Options{}, reg.host+"/bundle:v1", "content")
			opts := Options{}
			if strings.HasPrefix(title, "hang") {
				opts.StallTimeout = 2 * time.Second
			}
			client := newClient(t, opts)

			reg.inject(c.fault)
			_, first := pullBundle(t, client, ref)
			require.ErrorContains(t, first, c.want)
			_, second := pullBundle(t, client, ref)
			assert.EqualError(t, second, first.Error())

			reg.inject(nil)
			got, err := pullBundle(t, client, ref)
			require.NoError(t, err)
			assert.Equal(t, "content", got)
		})
	}
}

func TestARegistryThatIsDownOrLacksTheImage(t *testing.T) {
	reg, client := startRegistry(t), newClient(t, Options{})
	pushBundle(t, Options{}, reg.host+"/bundle:v1", "content")
	_, err := client.Resolve(t.Context(), reg.host+"/bundle:v2")
	assert.ErrorContains(t, err, "404 Not Found (MANIFEST_UNKNOWN): the image was not found")

	reg.Close()
	for range 2 {
		_, err = client.Resolve(t.Context(), reg.host+"/bundle:v1")
		assert.EqualError(t, err, "resolving "+reg.host+"/bundle:v1: cannot reach the registry: connection refused")
	}
}

func TestAPassingFaultIsRetriedAndALastingOneIsNotForLong(t *testing.T) {
	reg, client := startRegistry(t), newClient(t, Options{})
	ref := pushBundle(t, Options{}, reg.host+"/bundle:v1", "content")
	var blobRequests, failures atomic.Int32
	reg.inject(onPath("/blobs/", func(w http.ResponseWriter, r *http.Request, body []byte) {
		if blobRequests.Add(1) <= failures.Load() {
			cutShort(w, r, body)
		}
		_, _ = w.Write(body)
	}))

	failures.Store(2)
	_, err := pullBundle(t, client, ref)
	require.NoError(t, err)

	blobRequests.Store(0)
	failures.Store(100)
	_, err = pullBundle(t, client, ref)
	require.Error(t, err)
	assert.EqualValues(t, 3, blobRequests.Load())
}

func TestASlowPullThatMovesIsNotAStall(t *testing.T) {
	t.Parallel()
	reg := startRegistry(t)
	ref := pushBundle(t, Options{}, reg.host+"/bundle:v1", "content")
	const stall = 2 * time.Second
	reg.inject(onPath("/blobs/", func(w http.ResponseWriter, _ *http.Request, body []byte) {
		pace := time.Tick(2 * stall / time.Duration(len(body)))
		for i := range body {
			<-pace
			_, _ = w.Write(body[i : i+1])
			w.(http.Flusher).Flush()
		}
	}))
	_, err := pullBundle(t, newClient(t, Options{StallTimeout: stall}), ref)
	assert.NoError(t, err)
}

func TestCancellingEndsAPull(t *testing.T) {
	reg := startRegistry(t)
	ctx, cancel := context.WithCancel(t.Context())
	reg.inject(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		cancel()
		<-r.Context().Done()
	})
	_, err := newClient(t, Options{}).PullBundle(ctx, reg.host+"/bundle:v1")
	assert.ErrorIs(t, err, context.Canceled)
}

func TestResolveWorksWithoutHEAD(t *testing.T) {
	reg := startRegistry(t)
	want := pushBundle(t, Options{}, reg.host+"/bundle:v1", "content")
	reg.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		next.ServeHTTP(w, r)
	})
	got, err := newClient(t, Options{}).Resolve(t.Context(), reg.host+"/bundle:v1")
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestADiskErrorNamesNoPath(t *testing.T) {
	client := newClient(t, Options{})
	ref, err := client.PushCatalog(t.Context(), startRegistry(t).host+"/catalog:v1", bundleFiles("content"))
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err = client.PullCatalog(t.Context(), ref, file)
	assert.EqualError(t, err, "pulling "+ref+": writing to the cache directory: not a directory")
}
