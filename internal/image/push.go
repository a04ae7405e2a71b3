package image

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/klauspost/compress/gzip"
	"go.yaml.in/yaml/v3"
)

const maxPushDepth = 64

// PushCatalog pushes the files as a catalog image and returns repository@digest. The same files always
// give the same digest.
func (c *Client) PushCatalog(ctx context.Context, ref string, catalog fs.FS) (string, error) {
	img, err := assembleCatalog(catalog)
	if err != nil {
		return "", err
	}
	return c.Push(ctx, ref, img)
}

func assembleCatalog(catalog fs.FS) (v1.Image, error) {
	return assembleFiles(map[string]string{CatalogLabel: "/configs"}, func(archive *tar.Writer) error {
		return addTree(archive, catalog, ".", "configs", 0)
	})
}

// PushBundle pushes an [AssembleBundle], and returns repository@digest.
func (c *Client) PushBundle(ctx context.Context, ref string, bundle fs.FS) (string, error) {
	img, err := AssembleBundle(bundle)
	if err != nil {
		return "", err
	}
	return c.Push(ctx, ref, img)
}

// AssembleBundle makes an image of a bundle's manifests, metadata and tests, with its annotations as the
// image's labels. It does not check the bundle.
func AssembleBundle(bundle fs.FS) (v1.Image, error) {
	var metadata struct {
		Annotations map[string]string `yaml:"annotations"`
	}
	if content, err := fs.ReadFile(bundle, "metadata/annotations.yaml"); err == nil {
		_ = yaml.Unmarshal(content, &metadata) // The labels are only for other tools.
	}
	return assembleFiles(metadata.Annotations, func(archive *tar.Writer) error {
		for _, dir := range []string{"manifests", "metadata", "tests"} {
			if _, err := fs.Stat(bundle, dir); errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err := addTree(archive, bundle, dir, dir, 0); err != nil {
				return err
			}
		}
		return nil
	})
}

// assembleFiles makes an image in which nothing is run, so that any platform will do.
func assembleFiles(labels map[string]string, fill func(*tar.Writer) error) (v1.Image, error) {
	img, err := Assemble(v1.Platform{OS: "linux", Architecture: "amd64"}, v1.Config{Labels: labels}, fill)
	if err != nil {
		return nil, fmt.Errorf("building an image: %w", err)
	}
	return img, nil
}

// Pushable is a [v1.Image], or a [v1.ImageIndex] of several platforms.
type Pushable interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

// Push pushes any image and returns repository@digest. Mirrors are for pulls only.
func (c *Client) Push(ctx context.Context, ref string, img Pushable) (string, error) {
	parsed, err := parseReference(ref)
	if err != nil {
		return "", err
	}
	if err := c.toRegistry(ctx, parsed, func(ref name.Reference, options ...remote.Option) error {
		return remote.Push(ref, img, options...)
	}); err != nil {
		return "", fmt.Errorf("pushing %s: %w", ref, err)
	}
	digest, err := img.Digest()
	return parsed.written + "@" + digest.String(), err
}

// toRegistry runs op against the registry of ref itself, with the right to push.
func (c *Client) toRegistry(ctx context.Context, ref reference, op operation) error {
	target, err := c.pushTarget(ref)
	if err != nil {
		return err
	}
	return c.withRetries(ctx, target, transport.PushScope, op)
}

func (c *Client) pushTarget(ref reference) (source, error) {
	rules, _, err := loadRules(c.opts.RegistriesConf)
	rule, _ := rules.governing(ref.canonical())
	return source{ref: ref.canonical(), insecure: rule.Insecure, blocked: rule.Blocked}, err
}

// Assemble makes an image of one layer, which fill writes.
func Assemble(platform v1.Platform, config v1.Config, fill func(*tar.Writer) error) (v1.Image, error) {
	var compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	archive := tar.NewWriter(zipper)
	if err := fill(archive); err != nil {
		return nil, err
	}
	if err := errors.Join(archive.Close(), zipper.Close()); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(compressed.Bytes())), nil })
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// addTree writes the file or directory from as to, through links, with no times or owners.
func addTree(archive *tar.Writer, files fs.FS, from, to string, depth int) error {
	info, err := fs.Stat(files, from)
	switch {
	case err != nil:
		return err
	case depth > maxPushDepth:
		return fmt.Errorf("%s is more than %d directories deep: do its links form a loop?", from, maxPushDepth)
	case info.Mode().IsRegular():
		file, err := files.Open(from)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := archive.WriteHeader(&tar.Header{Name: to, Typeflag: tar.TypeReg, Mode: 0o644, Size: info.Size()}); err != nil {
			return err
		}
		_, err = io.Copy(archive, file)
		return err
	case !info.IsDir():
		return nil
	}
	entries, err := fs.ReadDir(files, from)
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: to + "/", Typeflag: tar.TypeDir, Mode: 0o755}); err != nil {
		return err
	}
	for _, entry := range entries {
		// A repository's history is no content, and its configuration can hold credentials.
		if entry.Name() == ".git" {
			continue
		}
		if err := addTree(archive, files, path.Join(from, entry.Name()), path.Join(to, entry.Name()), depth+1); err != nil {
			return err
		}
	}
	return nil
}
