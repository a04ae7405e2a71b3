package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/chandler-olm/chandler/internal/image/signature"
)

// maxSignatures ends the reading from a server that answers every path.
const maxSignatures = 128

// signatures fetches those of one manifest, with the connection and the login that the manifest came by.
type signatures struct {
	ctx      context.Context
	client   *Client
	location signature.Location
	subject  name.Digest
	options  []remote.Option
}

// tag is the subject's digest as a tag.
func (s signatures) tag(suffix string) name.Tag {
	return s.subject.Context().Tag(strings.Replace(s.subject.DigestStr(), ":", "-", 1) + suffix)
}

func (s signatures) Sigstore(accepts func(signature.Attachment) bool) (bool, error) {
	if !s.location.Attachments {
		return false, nil
	}
	return s.anyLayer(s.tag(".sig"), signature.AttachmentMediaType, maxSignatures, func(content []byte, annotations map[string]string) bool {
		return accepts(signature.Attachment{Payload: content, Annotations: annotations})
	})
}

func (s signatures) Bundles(accepts func(signature.Bundle) bool) (bool, error) {
	referrers, err := s.referrers()
	if err != nil {
		return false, err
	}
	// Some registries, and some tools that write the fallback tag, give the config's media type as the artifact's.
	referrers = slices.DeleteFunc(referrers, func(d v1.Descriptor) bool {
		return d.MediaType.IsIndex() || !strings.HasPrefix(d.ArtifactType, signature.BundleMediaType) && d.ArtifactType != "" && d.ArtifactType != emptyConfig
	})
	for _, referrer := range referrers[:min(len(referrers), maxSignatures)] {
		if accepted, err := s.anyLayer(s.subject.Context().Digest(referrer.Digest.String()), signature.BundleMediaType, 1, func(content []byte, _ map[string]string) bool {
			return accepts(content)
		}); accepted || err != nil {
			return accepted, err
		}
	}
	return false, nil
}

const emptyConfig = "application/vnd.oci.empty.v1+json"

// referrers also reads the fallback tag where the API lists nothing or is barred, as on a registry that has gained
// the API since the image was signed, or behind a proxy that does not know it.
func (s signatures) referrers() ([]v1.Descriptor, error) {
	index, err := remote.Referrers(s.subject, s.options...)
	if err == nil {
		if listed, err := index.IndexManifest(); err == nil && len(listed.Manifests) > 0 {
			return listed.Manifests, nil
		}
	} else if !hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented) {
		return nil, err
	}
	tagged, err := remote.Get(s.tag(""), s.options...)
	if hasStatus(err, http.StatusNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if listed, err := v1.ParseIndexManifest(bytes.NewReader(tagged.Manifest)); err == nil {
		return listed.Manifests, nil
	}
	return nil, nil
}

// anyLayer tries the first layers whose media type starts as given. What is gone, malformed or too dense is no signature.
func (s signatures) anyLayer(ref name.Reference, mediaType string, most int, accepts func(content []byte, annotations map[string]string) bool) (bool, error) {
	fetched, err := remote.Get(ref, s.options...)
	if hasStatus(err, http.StatusNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var layers []v1.Descriptor
	if manifest, err := v1.ParseManifest(bytes.NewReader(fetched.Manifest)); err == nil {
		layers = slices.DeleteFunc(manifest.Layers, func(d v1.Descriptor) bool { return !strings.HasPrefix(string(d.MediaType), mediaType) })
	}
	for _, descriptor := range layers[:min(len(layers), most)] {
		layer, err := remote.Layer(ref.Context().Digest(descriptor.Digest.String()), s.options...)
		if err != nil {
			return false, err
		}
		content, err := readSignature(layer.Compressed())
		if err == nil {
			err = admitDocument(s.ctx, "signature", content)
		}
		switch {
		case hasStatus(err, http.StatusNotFound), IsContentFault(err):
		case err != nil:
			return false, err
		case accepts(content, descriptor.Annotations):
			return true, nil
		}
	}
	return false, nil
}

func (s signatures) Simple(accepts func([]byte) bool) (bool, error) {
	for number := 1; s.location.Lookaside != nil && number <= maxSignatures; number++ {
		message, err := readSignature(s.openLookaside(s.location.Lookaside.JoinPath(fmt.Sprint("signature-", number))))
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			// Not wrapped: the fault is not the registry's, so no other login would help.
			return false, errors.New("reading signatures from the lookaside " + s.location.Lookaside.Host + ": " +
				strings.ReplaceAll(explain(err).Error(), "the registry", "the server"))
		}
		if accepts(message) {
			return true, nil
		}
	}
	return false, nil
}

// openLookaside trusts the registries' CAs, and sends no registry's login. Plain HTTP does no harm here,
// since the signature is what is checked.
func (s signatures) openLookaside(address *url.URL) (io.ReadCloser, error) {
	if address.Scheme == "file" {
		return os.Open(address.Path)
	}
	request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: s.client.connections.poolFor(canonicalHost(s.subject.RegistryStr()), false), Timeout: s.client.opts.StallTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	// Some servers answer a missing file with a web page.
	page := strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
	if response.StatusCode == http.StatusOK && !page {
		return response.Body, nil
	}
	response.Body.Close()
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotFound {
		return nil, fs.ErrNotExist
	}
	return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// readSignature cuts what is too long, which then fails to verify.
func readSignature(content io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, signature.MaxBytes))
}
