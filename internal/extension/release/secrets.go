package release

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// The Secret format, which is OLM v1's.
const (
	IndexType = "operatorframework.io/index.v1"
	ChunkType = "operatorframework.io/chunk.v1"
	ownerName = "operator-controller"

	chunkKey       = "chunk"
	extraChunksKey = "extraChunks"
	chunkSize      = 1_040_384
	maxExtraChunks = 10
	maxCompressed  = (1 + maxExtraChunks) * chunkSize

	keyPrefix = "sh.helm.release.v1."
	// maxStoredName leaves room in a Secret's name for the prefix, the revision and a chunk's hash.
	maxStoredName = 200
)

// DamageError says that a record was read, but cannot be decoded. Any other error means that it
// could not be read, which says nothing about the record.
type DamageError struct {
	Secret string
	Err    error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("release record %s is corrupt: %v", e.Secret, e.Err)
}

func (e *DamageError) Unwrap() error { return e.Err }

func indexName(name string, revision int) string {
	return fmt.Sprintf("%s%s.v%d", keyPrefix, storedName(name), revision)
}

func labelValue(text string) string { return manifest.Shorten(text, validation.LabelValueMaxLength) }

// create stores a new record, and returns its index Secret.
func (s *Store) create(ctx context.Context, release *packed, owner metav1.OwnerReference) (*corev1.Secret, error) {
	index := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: indexName(release.Name, release.Version), OwnerReferences: []metav1.OwnerReference{owner}},
		Type:       IndexType,
		Immutable:  new(false),
	}
	extra, err := fill(index, release, "createdAt")
	if err != nil {
		return nil, err
	}
	// The chunks need the index's UID. Until they exist the record is damaged, but it is only pending.
	if index, err = s.secrets.Create(ctx, index, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	return index, s.createChunks(ctx, index, extra)
}

// update fails if the record has changed since before was read. It is atomic: the new chunks exist
// before the index names them, and the old ones go after.
func (s *Store) update(ctx context.Context, release *packed, before *corev1.Secret) (*corev1.Secret, error) {
	index := before.DeepCopy()
	extra, err := fill(index, release, "modifiedAt")
	if err != nil {
		return nil, err
	}
	if err := s.createChunks(ctx, index, extra); err != nil {
		return nil, err
	}
	if index, err = s.secrets.Update(ctx, index, metav1.UpdateOptions{}); err != nil || !isChunked(before) {
		return index, err
	}
	others := []string{"type=" + ChunkType}
	for name := range extra {
		others = append(others, "metadata.name!="+name)
	}
	return index, s.deleteSecrets(ctx, index.Name, strings.Join(others, ","))
}

func (s *Store) deleteSecrets(ctx context.Context, index, fieldSelector string) error {
	return s.secrets.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{
		LabelSelector: labels.Set{"owner": ownerName, "key": labelValue(index)}.String(),
		FieldSelector: fieldSelector,
	})
}

// getter reads a Secret by its name.
type getter func(name string) (*corev1.Secret, error)

func (s *Store) getter(ctx context.Context) getter {
	return func(name string) (*corev1.Secret, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return s.secrets.Get(ctx, name, metav1.GetOptions{})
	}
}

// assemble joins a record's chunks.
func assemble(index *corev1.Secret, get getter) ([]byte, error) {
	var names []string
	if list := index.Data[extraChunksKey]; len(list) > 0 {
		if err := json.Unmarshal(list, &names); err != nil {
			return nil, &DamageError{index.Name, fmt.Errorf("its list of chunks: %w", err)}
		}
	}
	data := slices.Clip(index.Data[chunkKey])
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, &DamageError{index.Name, fmt.Errorf("%q is not the name of a chunk", name)}
		}
		chunk, err := get(name)
		if apierrors.IsNotFound(err) {
			return nil, &DamageError{index.Name, fmt.Errorf("its chunk %s is missing", name)}
		}
		if err != nil {
			return nil, err
		}
		data = append(data, chunk.Data[chunkKey]...)
	}
	return data, nil
}

func isChunked(index *corev1.Secret) bool { return len(index.Data[extraChunksKey]) > len("null") }

// fill puts a release into its index Secret, and returns the chunks that did not fit, by name.
func fill(index *corev1.Secret, release *packed, timeLabel string) (map[string][]byte, error) {
	data, err := release.encode()
	if err != nil {
		return nil, err
	}
	chunks := slices.Collect(slices.Chunk(data, chunkSize))
	extra, names := map[string][]byte{}, []string{}
	for _, chunk := range chunks[1:] {
		name := index.Name + "-" + manifest.Digest(chunk)[:13]
		extra[name], names = chunk, append(names, name)
	}
	list, err := json.Marshal(names)
	if err != nil {
		return nil, err
	}
	index.Data = map[string][]byte{chunkKey: chunks[0], extraChunksKey: list}
	index.Labels = labels.Merge(index.Labels, labels.Set{
		"owner": ownerName, "type": "index", "name": labelValue(release.Name), "key": labelValue(index.Name),
		"version": strconv.Itoa(release.Version), "status": release.Info.Status.String(),
		timeLabel: strconv.FormatInt(time.Now().Unix(), 10),
	})
	if notes, ok := release.Labels[notesKey]; ok {
		metav1.SetMetaDataAnnotation(&index.ObjectMeta, notesKey, notes)
	}
	return extra, nil
}

func (s *Store) createChunks(ctx context.Context, index *corev1.Secret, chunks map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(chunks)) {
		_, err := s.secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Name:   name,
				Labels: map[string]string{"owner": ownerName, "type": "chunk", "key": labelValue(index.Name)},
				OwnerReferences: []metav1.OwnerReference{{
					APIVersion: "v1", Kind: "Secret", Name: index.Name, UID: index.UID,
					Controller: new(true), BlockOwnerDeletion: new(false),
				}},
			},
			Type:      ChunkType,
			Immutable: new(true),
			Data:      map[string][]byte{chunkKey: chunks[name]},
		}, metav1.CreateOptions{})
		// The name holds a hash of the content, so a chunk that exists is from an earlier try.
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return nil
}
