package image

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/image/signature"
	"github.com/chandler-olm/chandler/test/support/heap"
)

// within returns a context under which work may take so many bytes.
func within(t *testing.T, bytes int64) context.Context {
	ctx, _ := budget.New(0, bytes).Open(t.Context(), "test", 0)
	return ctx
}

func TestAnyFrameOfALayerMayAskForAWideWindowWhichComesOutOfTheBudget(t *testing.T) {
	ref, client := startRegistry(t).host+"/catalog:v1", newClient(t, Options{})
	content := strings.Repeat("x", 300_000)
	plain, err := layerOf(t, []string{"configs/a=1", "configs/b=" + content}).Uncompressed()
	require.NoError(t, err)
	archive := readAll(t, plain)
	push := func(window int) {
		var layer bytes.Buffer
		for i, part := range [][]byte{archive[:2000], archive[2000:]} {
			frame, err := zstd.NewWriter(&layer, zstd.WithWindowSize([]int{1 << 10, window}[i]))
			require.NoError(t, err)
			_, err = frame.Write(part)
			require.NoError(t, err)
			require.NoError(t, frame.Close())
		}
		_, err := client.Push(t.Context(), ref, catalogImage(t, "/configs", static.NewLayer(layer.Bytes(), types.OCILayerZStd)))
		require.NoError(t, err)
	}

	for _, window := range []int{usualWindow, 2 * usualWindow, maxWindow} {
		push(window)
		_, err = client.PullCatalog(within(t, int64(window)), ref, t.TempDir())
		require.ErrorContains(t, err, budget.ErrTooLarge.Error())
		got, err := client.PullCatalog(within(t, int64(window)+1<<20), ref, t.TempDir())
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"a": "1", "b": content}, contents(t, got))
	}

	push(2 * maxWindow)
	_, err = client.PullCatalog(t.Context(), ref, t.TempDir())
	assert.ErrorContains(t, err, "zstd window above the limit of 128 MiB")
}

func TestNamesThatLinksMultiplyAreRefusedAndComeOutOfTheBudget(t *testing.T) {
	ref, client := startRegistry(t).host+"/catalog:v1", newClient(t, Options{})
	var entries []string
	for i := range 200 {
		entries = append(entries, fmt.Sprint("files/", i, "="), fmt.Sprint("configs/", strings.Repeat("x", 4000), i, " -> /files"))
	}
	_, err := client.Push(t.Context(), ref, catalogImage(t, "/configs", layerOf(t, entries)))
	require.NoError(t, err)

	_, err = client.PullCatalog(t.Context(), ref, t.TempDir())
	assert.ErrorContains(t, err, "names and link targets take more than the limit of 128 MiB")
	_, err = client.PullCatalog(within(t, 4<<20), ref, t.TempDir())
	assert.ErrorContains(t, err, budget.ErrTooLarge.Error())
}

func TestANameDoesNotKeepItsWholeHeaderInMemory(t *testing.T) {
	const headers, padding = 64, 900 << 10
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for i := range headers {
		name := fmt.Sprint(strings.Repeat("é", 100), i)
		require.NoError(t, archive.WriteHeader(&tar.Header{
			Name: name + "/" + name, Linkname: name, Typeflag: tar.TypeSymlink, PAXRecords: map[string]string{"comment": strings.Repeat("x", padding)},
		}))
	}
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "configs/last", Typeflag: tar.TypeReg}))
	require.NoError(t, archive.Close())
	img := catalogImage(t, "/configs", static.NewLayer(layer.Bytes(), types.OCIUncompressedLayer))

	before, atLast := heap.Live(), int64(0)
	_, err := unpack(t.Context(), img, []string{"configs"}, 1, func(blob, io.Reader) error { atLast = heap.Live(); return nil })
	require.NoError(t, err)
	require.NotZero(t, atLast)
	assert.Less(t, atLast-before, int64(headers*padding/4))
}

func TestAManifestOrAConfigurationPastALimitIsRefusedBeforeItIsParsed(t *testing.T) {
	reg, client := startRegistry(t), newClient(t, Options{})
	ref := reg.host + "/manifests/catalog:v1"
	img, err := mutate.ConfigFile(catalogImage(t, "/configs"), &v1.ConfigFile{History: slices.Repeat([]v1.History{{}}, maxDocumentValues)})
	require.NoError(t, err)
	_, err = client.Push(t.Context(), ref, img)
	require.NoError(t, err)
	_, err = client.PullCatalog(t.Context(), ref, t.TempDir())
	assert.ErrorContains(t, err, "the image's configuration cannot be read: it is too dense")

	for want, manifest := range map[string]string{
		"the image's manifest is larger than the limit of 4 MiB": `{"layers": []` + strings.Repeat(" ", maxManifestBytes) + "}",
		"the image's manifest cannot be read: it is too dense":   `{"layers": [` + strings.Repeat("{},", maxDocumentValues) + "{}]}",
	} {
		for _, redirected := range []bool{false, true} {
			reg.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				switch {
				case r.URL.Path == "/v2/":
					next.ServeHTTP(w, r)
				case redirected && r.URL.Path != "/storage":
					http.Redirect(w, r, "/storage", http.StatusTemporaryRedirect)
				default:
					_, _ = io.WriteString(w, manifest)
				}
			})
			_, err = client.PullCatalog(t.Context(), ref, t.TempDir())
			assert.ErrorContains(t, err, want)
			assert.True(t, IsContentFault(err))
		}
	}
}

func TestSignaturesAreHeldOneAtATimeAndDenseOnesPassedOver(t *testing.T) {
	repo, key, client := startRegistry(t).host+"/bundle", newSigstoreKey(t), newClient(t, Options{})
	pinned := pushBundle(t, Options{}, repo+":v1", "content")
	payloads := slices.Repeat([][]byte{[]byte(`["` + strings.Repeat("x", 1<<20) + `"]`)}, 20)
	payloads = append(payloads, []byte("["+strings.Repeat("{},", maxDocumentValues)+"{}]"), sigstoreClaim(repo, pinned))
	attached := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
	for _, payload := range payloads {
		var err error
		attached, err = mutate.Append(attached, mutate.Addendum{
			Layer:       static.NewLayer(payload, signature.AttachmentMediaType),
			Annotations: map[string]string{signature.AttachmentAnnotation: b64(key.sign(t, payload))},
		})
		require.NoError(t, err)
	}
	require.NoError(t, remote.Write(signatures{subject: digestOf(t, pinned)}.tag(".sig"), attached))

	verify := byKeyIn(t, key.path)
	_, signedBy, err := client.Verify(within(t, 4<<20), pinned, verify)
	require.NoError(t, err)
	assert.Equal(t, signerOf(t, verify), signedBy)
	_, _, err = client.Verify(within(t, 1<<20), pinned, verify)
	assert.ErrorContains(t, err, budget.ErrTooLarge.Error())
}

func TestAPullThatReusesASessionCountsItsOwnManifest(t *testing.T) {
	ref, client := startRegistry(t).host+"/bundle:v1", newClient(t, Options{})
	pushBundle(t, Options{}, ref, "content")
	_, _, err := client.Verify(within(t, 1<<20), ref)
	require.NoError(t, err)
	_, _, err = client.Verify(within(t, 100), ref)
	assert.ErrorContains(t, err, budget.ErrTooLarge.Error())
}
