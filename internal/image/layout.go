package image

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	refNameAnnotation = "org.opencontainers.image.ref.name"
	// partialFolder holds the files that are being written, so that a blob in its place is whole.
	partialFolder = ".partial"
)

// Layout is an OCI image layout in a folder. Its index names each manifest as host/repository:tag, so it holds
// images and their signatures just as a registry without the referrers API does.
type Layout struct {
	dir  string
	lock *flock.Flock

	mu    sync.Mutex
	named map[string]v1.Descriptor
	// unnamed are entries that another tool wrote.
	unnamed []v1.Descriptor
}

// OpenLayout opens a layout to read.
func OpenLayout(dir string) (*Layout, error) {
	l := &Layout{dir: dir, named: map[string]v1.Descriptor{}}
	if err := l.readIndex(); err != nil {
		return nil, fmt.Errorf("%s is not an OCI layout: %w", dir, err)
	}
	return l, nil
}

// CreateLayout opens or starts a layout to write to. The result must be closed.
func CreateLayout(dir string) (*Layout, error) {
	l := &Layout{dir: dir, named: map[string]v1.Descriptor{}, lock: flock.New(filepath.Join(dir, ".lock"))}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if locked, err := l.lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("another process is writing to %s", dir))
	}
	err := l.readIndex()
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		partial := filepath.Join(dir, partialFolder)
		err = cmp.Or(os.RemoveAll(partial), os.Mkdir(partial, 0o755), l.writeFile("oci-layout", strings.NewReader(`{"imageLayoutVersion":"1.0.0"}`)))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the OCI layout %s: %w", dir, err), l.lock.Unlock())
	}
	return l, nil
}

func (l *Layout) readIndex() error {
	content, err := os.ReadFile(filepath.Join(l.dir, "index.json"))
	if err != nil {
		return err
	}
	index, err := v1.ParseIndexManifest(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("its index.json is malformed: %w", err)
	}
	for _, descriptor := range index.Manifests {
		if name := descriptor.Annotations[refNameAnnotation]; name != "" {
			l.named[name] = descriptor
		} else {
			l.unnamed = append(l.unnamed, descriptor)
		}
	}
	return nil
}

// Close writes the index. A run that never gets here loses only that, and the next finds its blobs.
func (l *Layout) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: append([]v1.Descriptor{}, l.unnamed...)}
	for _, name := range slices.Sorted(maps.Keys(l.named)) {
		index.Manifests = append(index.Manifests, l.named[name])
	}
	content, err := json.MarshalIndent(index, "", " ")
	if err == nil {
		err = l.writeFile("index.json", bytes.NewReader(content))
	}
	return errors.Join(err, os.RemoveAll(filepath.Join(l.dir, partialFolder)), l.lock.Unlock())
}

// Annotate adds to the index's entry of an image that has been copied.
func (l *Layout) Annotate(ref string, annotations map[string]string) error {
	parsed, err := parseReference(ref)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	descriptor, found := l.named[repositoryKey(parsed)+":"+storedTag(parsed)]
	if !found {
		return fmt.Errorf("the layout does not hold %s", ref)
	}
	maps.Copy(descriptor.Annotations, annotations)
	return nil
}

// Annotated returns the annotations of each entry that has the key.
func (l *Layout) Annotated(key string) (found []map[string]string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(l.named)) {
		if annotations := l.named[name].Annotations; annotations[key] != "" {
			found = append(found, maps.Clone(annotations))
		}
	}
	return found
}

// blobName is local to the layout, since a Hash has been checked to be a known algorithm and hexadecimal digits.
func blobName(digest v1.Hash) string { return filepath.Join("blobs", digest.Algorithm, digest.Hex) }

func (l *Layout) writeFile(name string, content io.Reader) error {
	path := filepath.Join(l.dir, name)
	file, err := os.CreateTemp(filepath.Join(l.dir, partialFolder), "")
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	_ = file.Chmod(0o644) // The file systems of portable disks have no modes.
	if err := cmp.Or(err, file.Close(), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

func (l *Layout) hasBlob(blob v1.Descriptor) bool {
	info, err := os.Stat(filepath.Join(l.dir, blobName(blob.Digest)))
	return err == nil && info.Size() == blob.Size
}

// layoutRepository is the images in a layout that share a name.
type layoutRepository struct {
	*Layout
	name string
}

// read returns nil for a manifest that is missing or damaged.
func (r layoutRepository) read(tagOrDigest string) *manifest {
	r.mu.Lock()
	descriptor, tagged := r.named[r.name+":"+tagOrDigest]
	r.mu.Unlock()
	if !tagged {
		descriptor.Digest, _ = v1.NewHash(tagOrDigest)
	}
	hasher, err := v1.Hasher(descriptor.Digest.Algorithm)
	if err != nil {
		return nil
	}
	file, err := os.Open(filepath.Join(r.dir, blobName(descriptor.Digest)))
	if err != nil {
		return nil
	}
	defer file.Close()
	raw, err := io.ReadAll(io.TeeReader(io.LimitReader(file, maxManifestBytes), hasher))
	if err != nil || hex.EncodeToString(hasher.Sum(nil)) != descriptor.Digest.Hex {
		return nil
	}
	m, _ := parseManifest(v1.Descriptor{Digest: descriptor.Digest, Size: int64(len(raw))}, raw)
	if m != nil {
		// Only OCI's formats may leave their type out.
		implied := types.OCIManifestSchema1
		if m.Config == nil {
			implied = types.OCIImageIndex
		}
		m.descriptor.MediaType = cmp.Or(descriptor.MediaType, m.Type, implied)
	}
	return m
}

// manifest does not count one whose files are missing or cut short, so that copying again mends a layout.
func (r layoutRepository) manifest(tagOrDigest string) (*manifest, error) {
	m := r.read(tagOrDigest)
	if m == nil || slices.ContainsFunc(m.blobs(), func(blob v1.Descriptor) bool { return !r.hasBlob(blob) }) {
		return nil, nil
	}
	for _, child := range m.Manifests {
		if whole, err := r.manifest(child.Digest.String()); whole == nil {
			return nil, err
		}
	}
	return m, nil
}

func (r layoutRepository) referrers(subject v1.Hash) ([]v1.Descriptor, error) {
	return referrersByTag(r, subject)
}

func (r layoutRepository) putBlob(blob v1.Descriptor, open func() (io.ReadCloser, error), _ repository) error {
	if r.hasBlob(blob) {
		return nil
	}
	content, err := open() // It fails at its end unless it has the digest.
	if err != nil {
		return err
	}
	defer content.Close()
	return r.writeFile(blobName(blob.Digest), http.MaxBytesReader(nil, content, blob.Size))
}

func (r layoutRepository) putManifest(tagOrDigest string, m *manifest) error {
	descriptor := v1.Descriptor{MediaType: m.descriptor.MediaType, Digest: m.descriptor.Digest, Size: m.descriptor.Size}
	if err := r.writeFile(blobName(descriptor.Digest), bytes.NewReader(m.raw)); err != nil {
		return err
	}
	if tagOrDigest != descriptor.Digest.String() {
		name := r.name + ":" + tagOrDigest
		descriptor.Annotations = map[string]string{refNameAnnotation: name}
		r.mu.Lock()
		r.named[name] = descriptor
		r.mu.Unlock()
	}
	if m.Subject == nil {
		return nil
	}
	listed, err := r.referrers(m.Subject.Digest)
	if err != nil {
		return err
	}
	descriptor.ArtifactType, descriptor.Annotations = m.descriptor.ArtifactType, m.descriptor.Annotations
	listed = append(slices.DeleteFunc(listed, func(d v1.Descriptor) bool { return d.Digest == descriptor.Digest }), descriptor)
	list, err := newManifest(types.OCIImageIndex, v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: listed})
	if err != nil {
		return err
	}
	return r.putManifest(fallbackTag(m.Subject.Digest), list)
}
