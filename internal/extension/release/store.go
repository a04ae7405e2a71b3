package release

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/kube/watch"
)

const (
	// requestTimeout bounds one operation on a record, so that Secrets that hang cost a worker little.
	requestTimeout = 15 * time.Second
	// maxReading is how many Secrets, of up to a megabyte each, are in memory at once while histories are read.
	maxReading = 48
)

// Store reads and writes the records in one namespace.
type Store struct {
	secrets   corev1client.SecretInterface
	namespace string
	// mirror holds the resource version of every Secret of a record, grouped by release. It is nil
	// for a store that does not watch.
	mirror  *watch.Mirror[string]
	reading *semaphore.Weighted

	mu sync.Mutex
	// cached is keyed by stored name.
	cached map[string]cachedHistory
}

// cachedHistory holds for as long as the mirror shows the same Secrets.
type cachedHistory struct {
	name    string
	secrets map[types.NamespacedName]string
	history History
}

// NewStore returns a store that asks the API server each time.
func NewStore(client corev1client.SecretsGetter, namespace string) *Store {
	return &Store{secrets: client.Secrets(namespace), namespace: namespace, reading: semaphore.NewWeighted(maxReading), cached: map[string]cachedHistory{}}
}

// Watch makes the store answer from memory while no record changes, and call changed with the name
// of an extension whose records do. It must be called before any other method.
func (s *Store) Watch(ctx context.Context, client metadata.Interface, changed func(name string)) {
	secrets := client.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(s.namespace)
	s.mirror = watch.Start(ctx, secrets, watch.Options[string]{
		Name:     "release records",
		Selector: "owner=" + ownerName,
		Summarize: func(secret metav1.Object) (string, string) {
			stored, _ := splitName(secret.GetName())
			return stored, secret.GetResourceVersion()
		},
		Changed: func(stored string) {
			s.mu.Lock()
			name := cmp.Or(s.cached[stored].name, stored)
			s.mu.Unlock()
			changed(name)
		},
	})
}

// splitName takes the stored name of the release and the revision from the name of one of its Secrets.
func splitName(secret string) (stored string, revision int) {
	name := strings.TrimPrefix(secret, keyPrefix)
	cut := strings.LastIndex(name, ".v")
	if cut < 0 {
		return name, 0
	}
	revision, _ = strconv.Atoi(name[cut+len(".v"):])
	return name[:cut], revision
}

func storedName(name string) string { return manifest.Shorten(name, maxStoredName) }

// Forget drops what is remembered of an extension, so that the next Open asks the API server.
func (s *Store) Forget(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.cached, storedName(name))
}

// Open reads an extension's records. An error means that nothing is known of them; a damaged record
// is no error.
func (s *Store) Open(ctx context.Context, extension *v1.ClusterExtension) (*Release, error) {
	release := &Release{
		store: s, name: extension.Name, namespace: extension.Spec.Namespace,
		owner: *metav1.NewControllerRef(extension, v1.GroupVersion.WithKind(v1.ClusterExtensionKind)),
	}
	s.mu.Lock()
	cached, known := s.cached[storedName(extension.Name)]
	s.mu.Unlock()

	var secrets map[types.NamespacedName]string
	watching := s.mirror != nil && s.mirror.Current(ctx)
	if watching {
		secrets = s.mirror.Group(storedName(extension.Name))
		if known && cached.secrets != nil && maps.Equal(secrets, cached.secrets) {
			release.history = cached.history
			return release, nil
		}
	}

	reading := int64(min(max(len(secrets), len(cached.history)), maxReading))
	if !watching && !known {
		reading = MaxHistory
	}
	if err := s.reading.Acquire(ctx, reading); err != nil {
		return nil, err
	}
	defer s.reading.Release(reading)
	history, err := s.read(ctx, extension.Name, cached.history)
	if err != nil {
		return nil, fmt.Errorf("cannot read the release records (Secrets in %s): %w", s.namespace, err)
	}
	if watching && secrets == nil {
		secrets = map[types.NamespacedName]string{}
	}
	s.mu.Lock()
	s.cached[storedName(extension.Name)] = cachedHistory{extension.Name, secrets, history}
	s.mu.Unlock()
	release.history = history
	return release, nil
}

// read lists a release's records, and decodes those that differ from before.
func (s *Store) read(ctx context.Context, name string, before History) (History, error) {
	listing, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	selector := labels.Set{"owner": ownerName, "type": "index", "name": labelValue(name)}
	indexes, err := s.secrets.List(listing, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	var history History
	for i := range indexes.Items {
		index := &indexes.Items[i]
		record := before.Last(func(r *Record) bool { return r.version == index.ResourceVersion && !r.chunked })
		if record == nil {
			if record, err = readRecord(index, s.getter(ctx)); err != nil {
				return nil, err
			}
		}
		if record.Revision > 0 {
			history = history.With(record)
		}
	}
	return history, nil
}

func readRecord(index *corev1.Secret, get getter) (*Record, error) {
	record := &Record{}
	record.readIndex(index)
	data, err := assemble(index, get)
	if damage, ok := errors.AsType[*DamageError](err); ok {
		record.Damage, record.Bundle = damage, record.Notes.Bundle
		return record, nil
	}
	if err != nil {
		return nil, err
	}
	release, content, err := unpack(data)
	if err != nil {
		record.Damage, record.Bundle = &DamageError{index.Name, err}, record.Notes.Bundle
	}
	if release != nil {
		record.readRelease(release, content)
	}
	return record, nil
}

// readIndex sets the fields that need no decoding.
func (r *Record) readIndex(index *corev1.Secret) {
	_, r.Revision = splitName(index.Name)
	r.Status = common.Status(index.Labels["status"])
	r.version, r.chunked = index.ResourceVersion, isChunked(index)
	r.Owner = ""
	if len(index.OwnerReferences) > 0 {
		r.Owner = index.OwnerReferences[0].UID
	}
	notes, noted := index.Annotations[notesKey]
	r.Foreign, r.Notes = !noted, Notes{}
	if err := json.Unmarshal([]byte(notes), &r.Notes); noted && err != nil {
		r.Damage = &DamageError{index.Name, fmt.Errorf("its annotation %s: %w", notesKey, err)}
	}
}

func (r *Record) readRelease(release *helm.Release, content Content) {
	r.Bundle, r.Namespace = BundleOf(release.Labels), release.Namespace
	r.Description, r.DeployedAt, r.firstDeployed = release.Info.Description, release.Info.LastDeployed, release.Info.FirstDeployed
	r.Objects, r.footprint = manifest.Entries(content.Objects), manifest.Footprint(content.Objects)
}

// wrote keeps the cache valid across a write of an index Secret.
func (s *Store) wrote(name string, index *corev1.Secret, history History) {
	if s.mirror == nil {
		return
	}
	stored := storedName(name)
	s.mirror.Wrote(index, stored, index.ResourceVersion)
	// The cache has never seen the new chunks, and so would not miss one.
	if isChunked(index) {
		s.invalidate(name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if cached := s.cached[stored]; cached.secrets != nil {
		cached.secrets = maps.Clone(cached.secrets)
		cached.secrets[types.NamespacedName{Namespace: index.Namespace, Name: index.Name}] = index.ResourceVersion
		cached.history = history
		s.cached[stored] = cached
	}
}

// invalidate makes the next Open ask the API server, after a write whose outcome is not known.
func (s *Store) invalidate(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cached, ok := s.cached[storedName(name)]; ok {
		cached.secrets = nil
		s.cached[storedName(name)] = cached
	}
}
