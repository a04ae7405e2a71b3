package cost

import (
	"archive/tar"
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	ociv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/chandler-olm/chandler/internal/image"
	tb "github.com/chandler-olm/chandler/test/support/testbed"
)

// pushDocuments pushes a catalog of four YAML documents, each with a long text and many keys.
func pushDocuments(b *testing.B, bed *tb.Bed, textBytes, keys int) string {
	var list, text []byte
	for i := range keys {
		list = fmt.Appendf(list, "k%d,", i)
	}
	for i := range 4 {
		text = fmt.Appendf(text, "---\nschema: dense\nname: n%d\ntext: %s\nkeys: {%s}\n", i, strings.Repeat("a", textBytes), list)
	}
	ref, err := bed.Images.PushCatalog(b.Context(), bed.RegistryHost+"/dense:documents", fstest.MapFS{"catalog.yaml": {Data: text}})
	require.NoError(b, err)
	return ref
}

// pushWideImage pushes an empty catalog whose layer has the widest zstd window, and names that are just within the limit.
func pushWideImage(b *testing.B, bed *tb.Bed) string {
	var layer bytes.Buffer
	compressor, err := zstd.NewWriter(&layer, zstd.WithWindowSize(128<<20))
	require.NoError(b, err)
	archive := tar.NewWriter(compressor)
	require.NoError(b, archive.WriteHeader(&tar.Header{Name: "configs/", Typeflag: tar.TypeDir}))
	for i := range 30_000 {
		require.NoError(b, archive.WriteHeader(&tar.Header{Name: fmt.Sprint("link-", i), Typeflag: tar.TypeSymlink, Linkname: strings.Repeat("a", 4000)}))
	}
	require.NoError(b, archive.Close())
	require.NoError(b, compressor.Close())

	img, err := mutate.Config(empty.Image, ociv1.Config{Labels: map[string]string{image.CatalogLabel: "/configs"}})
	require.NoError(b, err)
	img, err = mutate.AppendLayers(img, static.NewLayer(layer.Bytes(), types.OCILayerZStd))
	require.NoError(b, err)
	ref, err := bed.Images.Push(b.Context(), bed.RegistryHost+"/dense:wide", img)
	require.NoError(b, err)
	return ref
}

// addDenseCatalogs adds catalogs of each kind that is costly to load, and returns their names.
func addDenseCatalogs(b *testing.B, bed *tb.Bed) (names []string) {
	for kind, catalogs := range map[string]struct {
		ref   string
		count int
	}{
		"largest":  {pushDocuments(b, bed, 28<<20, 249_000), 3},
		"middling": {pushDocuments(b, bed, 0, 100_000), 8},
		"wide":     {pushWideImage(b, bed), 4},
	} {
		for i := range catalogs.count {
			names = append(names, fmt.Sprint(kind, "-", i))
			bed.SetCatalog(names[len(names)-1], catalogs.ref, nil)
		}
	}
	return names
}

// BenchmarkDensestCatalogs loads fifteen at once.
func BenchmarkDensestCatalogs(b *testing.B) {
	b.Setenv("CHANDLER_MEMORY_LIMIT", "512Mi")
	bed := tb.New(b)
	names := addDenseCatalogs(b, bed)
	process := bed.StartProcess("--role=catalog")
	bed.AwaitServing(names...)
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}
