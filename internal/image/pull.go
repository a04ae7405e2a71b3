package image

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	olmv1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
)

// CatalogLabel is the config label in which a catalog image names its directory.
const CatalogLabel = "operators.operatorframework.io.index.configs.v1"

const maxIndexDepth = 4

// Resolve returns ref as repository@digest, with the repository as written, whichever mirror answered.
// A reference that has a digest costs no request. A tag resolves only to what the signature policy accepts for it.
func (c *Client) Resolve(ctx context.Context, ref string) (string, error) {
	parsed, err := parseReference(ref)
	if err != nil {
		return "", err
	}
	digest := parsed.digest
	if digest == "" {
		if digest, err = c.resolveTag(ctx, parsed); err != nil {
			return "", fmt.Errorf("resolving %s: %w", ref, err)
		}
	}
	return parsed.written + "@" + digest, nil
}

func (c *Client) resolveTag(ctx context.Context, tag reference) (digest string, _ error) {
	demands, err := c.demandsOn([]string{tag.tagged()}, nil)
	if err != nil {
		return "", err
	}
	err = c.fromAnySource(ctx, tag, func(at name.Reference, options ...remote.Option) (err error) {
		if digest, err = fetchDigest(at, options); err != nil || demands.none() {
			return err
		}
		img, _, err := fetchImage(at.Context().Digest(digest), options)
		if err == nil {
			_, err = c.check(ctx, demands, at, digest, img, options)
		}
		return err
	})
	return digest, err
}

func fetchDigest(ref name.Reference, options []remote.Option) (string, error) {
	// HEAD does not count against rate limits, but some registries answer it badly, and it has no body for an error.
	head, err := remote.Head(ref, options...)
	if err == nil {
		return head.Digest.String(), nil
	}
	_, stalled := errors.AsType[stallError](err)
	if answer, ok := errors.AsType[*transport.Error](err); stalled || (ok && answer.Temporary()) {
		return "", err
	}
	manifest, err := remote.Get(ref, options...)
	if err != nil {
		return "", err
	}
	return manifest.Digest.String(), nil
}

// PullCatalog unpacks the image's labelled directory under scratchDir, which the caller removes when it
// is done with the result. It works within the budget of ctx. Links come out as plain files and directories.
func (c *Client) PullCatalog(ctx context.Context, ref, scratchDir string) (fs.FS, error) {
	work := filepath.Join(scratchDir, "image")
	catalog := filepath.Join(work, "catalog")
	blobPath := func(b blob) string { return filepath.Join(work, fmt.Sprintf("%d-%d", b.layer, b.index)) }

	_, err := c.pull(ctx, ref, catalogNames, nil, func(img v1.Image) error {
		dir, err := catalogDir(ctx, img)
		if err != nil {
			return err
		}
		if err := errors.Join(os.RemoveAll(work), os.MkdirAll(catalog, 0o700)); err != nil {
			return diskError(err)
		}
		result, err := unpack(ctx, img, []string{dir}, c.opts.MaxCatalogBytes, func(b blob, content io.Reader) error {
			return writeFile(blobPath(b), content)
		})
		if err != nil {
			return err
		}
		if len(result.dirs) == 0 {
			return contentErrorf("the label %s names /%s, which is not a directory in the image", CatalogLabel, dir)
		}
		for name, b := range result.files {
			local, err := filepath.Localize(strings.TrimPrefix(name, dir+"/"))
			if err != nil {
				return contentErrorf("the catalog has a file whose name cannot be stored")
			}
			if err := placeFile(blobPath(b), filepath.Join(catalog, local)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return os.DirFS(catalog), nil
}

// Pulled is a bundle image.
type Pulled struct {
	// Files are its manifests and metadata directories, in memory.
	Files fs.FS
	// Digest is what the reference resolved to: of several platforms, their list's.
	Digest string
	// SignedBy names the keys or identities whose signatures were accepted. It is empty if none was asked for.
	SignedBy string
}

// PullBundle unpacks an image that [Client.Verify] would accept, within the budget of ctx.
func (c *Client) PullBundle(ctx context.Context, ref string, verify ...*olmv1.Verification) (Pulled, error) {
	bundle := fstest.MapFS{}
	pulled, err := c.pull(ctx, ref, bundleNames, verify, func(img v1.Image) error {
		contents := map[blob][]byte{}
		result, err := unpack(ctx, img, []string{"manifests", "metadata"}, c.opts.MaxBundleBytes, func(b blob, content io.Reader) error {
			if err := budget.Take(ctx, b.size); err != nil {
				return err
			}
			contents[b] = make([]byte, b.size)
			_, err := io.ReadFull(content, contents[b])
			return err
		})
		if err != nil {
			return err
		}
		for _, dir := range result.dirs {
			bundle[dir] = &fstest.MapFile{Mode: fs.ModeDir | 0o555}
		}
		for name, b := range result.files {
			bundle[name] = &fstest.MapFile{Data: contents[b], Mode: 0o444}
		}
		return nil
	})
	if err != nil {
		return Pulled{}, err
	}
	pulled.Files = bundle
	return pulled, nil
}

// bundleNames is what the signature policy judges a bundle by. A tag beside a digest proves nothing.
func bundleNames(ref reference) []string {
	if ref.digest == "" {
		return []string{ref.tagged()}
	}
	return []string{ref.written + "@" + ref.digest}
}

// catalogNames has both names of what [WithTagOf] returns. Resolve has judged the digest by the tag of that
// time, and the last good catalog must still load after the spec has moved on to another.
func catalogNames(ref reference) []string {
	if ref.tag == "" || ref.digest == "" {
		return bundleNames(ref)
	}
	return append([]string{ref.tagged()}, bundleNames(ref)...)
}

// pull verifies an image, and then reads that same manifest, unless read is nil.
func (c *Client) pull(ctx context.Context, ref string, names func(reference) []string, verify []*olmv1.Verification, read func(v1.Image) error) (pulled Pulled, _ error) {
	parsed, err := parseReference(ref)
	if err != nil {
		return Pulled{}, err
	}
	demands, err := c.demandsOn(names(parsed), verify)
	if err != nil {
		return Pulled{}, err
	}
	if read == nil && parsed.digest != "" && demands.none() {
		return Pulled{Digest: parsed.digest}, nil
	}
	err = c.fromAnySource(ctx, parsed, func(at name.Reference, options ...remote.Option) error {
		img, digest, err := fetchImage(at, options)
		if err != nil {
			return err
		}
		pulled.Digest = digest
		if pulled.SignedBy, err = c.check(ctx, demands, at, digest, img, options); err != nil || read == nil {
			return err
		}
		return read(img)
	})
	switch {
	case err == nil:
		return pulled, nil
	case read == nil:
		return Pulled{}, fmt.Errorf("verifying %s: %w", ref, err)
	}
	return Pulled{}, fmt.Errorf("pulling %s: %w", ref, err)
}

// fetchImage returns the chosen platform's image, and the digest of the manifest at ref.
func fetchImage(ref name.Reference, options []remote.Option) (_ v1.Image, digest string, _ error) {
	for range maxIndexDepth {
		manifest, err := remote.Get(ref, options...)
		if err != nil {
			return nil, "", err
		}
		digest = cmp.Or(digest, manifest.Digest.String())
		if manifest.MediaType.IsSchema1() {
			return nil, "", contentErrorf("the image has Docker's schema 1 format, which is not supported: build or copy it with a current tool")
		}
		if !manifest.MediaType.IsIndex() {
			img, err := manifest.Image()
			return img, digest, err
		}
		index, err := v1.ParseIndexManifest(bytes.NewReader(manifest.Manifest))
		if err != nil {
			return nil, "", contentErrorf("the image's list of platforms is malformed: %w", err)
		}
		chosen, ok := choosePlatform(index.Manifests)
		if !ok {
			return nil, "", contentErrorf("the image's list of platforms holds no image")
		}
		ref = ref.Context().Digest(chosen.Digest.String())
	}
	return nil, "", contentErrorf("the image's lists of platforms are nested more than %d deep", maxIndexDepth)
}

// choosePlatform ignores this machine's platform. Nothing in the image is run, and replicas on different
// hardware must read the same files.
func choosePlatform(manifests []v1.Descriptor) (v1.Descriptor, bool) {
	for _, fits := range []func(*v1.Platform) bool{
		func(p *v1.Platform) bool { return p != nil && p.OS == "linux" && p.Architecture == "amd64" },
		func(p *v1.Platform) bool { return p != nil && p.OS == "linux" },
		func(p *v1.Platform) bool { return p == nil || p.OS != "unknown" }, // That marks an attestation.
	} {
		if i := slices.IndexFunc(manifests, func(d v1.Descriptor) bool { return fits(d.Platform) }); i >= 0 {
			return manifests[i], true
		}
	}
	return v1.Descriptor{}, false
}

func catalogDir(ctx context.Context, img v1.Image) (string, error) {
	manifest, err := img.Manifest()
	if err != nil {
		return "", contentErrorf("the image's manifest is malformed: %w", err)
	}
	if size := manifest.Config.Size; size < 0 || size > maxConfigBytes {
		return "", contentErrorf("the image's configuration is not within the limit of %d bytes", maxConfigBytes)
	}
	text, err := img.RawConfigFile()
	if err != nil {
		return "", err
	}
	if err := admitDocument(ctx, "configuration", text); err != nil {
		return "", err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(text))
	if err != nil {
		return "", err
	}
	label := strings.TrimSpace(config.Config.Labels[CatalogLabel])
	if label == "" {
		return "", contentErrorf("it is not a catalog image: it lacks the label %s", CatalogLabel)
	}
	dir, err := entryPath(label)
	if err != nil {
		return "", contentErrorf("the label %s leads outside the image", CatalogLabel)
	}
	return dir, nil
}

func writeFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return diskError(err)
	}
	source := &stickyReader{Reader: content}
	_, err = io.Copy(file, source)
	err = errors.Join(err, file.Close())
	if source.err != nil && !errors.Is(source.err, io.EOF) {
		return source.err
	}
	return diskError(err)
}

// placeFile gives a blob one of its names, by a copy where the file system has no hard links.
func placeFile(blobPath, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return diskError(err)
	}
	if err := os.Link(blobPath, path); err == nil || errors.Is(err, fs.ErrExist) {
		return diskError(err)
	}
	content, err := os.Open(blobPath)
	if err != nil {
		return diskError(err)
	}
	defer content.Close()
	return writeFile(path, content)
}
