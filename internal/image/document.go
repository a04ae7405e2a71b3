package image

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/text/density"
)

const (
	// maxManifestBytes is what the distribution specification asks registries and clients to take.
	maxManifestBytes = 4 << 20
	maxConfigBytes   = 16 << 20
	// maxDocumentValues bounds a manifest, a configuration or a signature. A descriptor has about five.
	maxDocumentValues = 100_000
)

var manifestPath = regexp.MustCompile(`/(manifests|referrers)/[^/]+$`)

// admitDocument counts JSON from a registry before it is parsed, within the budget of ctx. Documents of one kind are
// held one after another.
func admitDocument(ctx context.Context, kind string, text []byte) error {
	values := density.JSON(text)
	if err := density.Check(values, maxDocumentValues); err != nil {
		return contentErrorf("the image's %s cannot be read: %w", kind, err)
	}
	return budget.Reach(ctx, kind, 3*int64(len(text))+density.Footprint(values, values/2))
}

// limitManifest holds a response to the limits if it is a manifest, of which the library would parse 100 MiB.
func limitManifest(response *http.Response) error {
	first := response.Request
	for first.Response != nil {
		first = first.Response.Request
	}
	if first.Method != http.MethodGet || response.StatusCode != http.StatusOK || !manifestPath.MatchString(first.URL.Path) {
		return nil
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxManifestBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxManifestBytes {
		return contentErrorf("the image's manifest is larger than the limit of %d MiB", maxManifestBytes>>20)
	}
	response.Body = io.NopCloser(bytes.NewReader(text))
	return admitDocument(first.Context(), "manifest", text)
}
