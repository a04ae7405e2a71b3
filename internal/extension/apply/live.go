package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/kube/watch"
)

// StampAnnotation holds, on a CRD, the digest of the manifest that it was applied from. It tells a
// newer CRD, which repair must leave in place, from an edited one.
const StampAnnotation = "olm.operatorframework.io/manifest-digest"

// Live is what is kept of an object in the cluster. The zero value is an object that does not exist.
type Live struct {
	UID types.UID
	// Owner is the owner label of a managed object.
	Owner    string
	Deleting bool
	// Stamp is the digest of the manifest that a CRD was applied from.
	Stamp string
	// Boxcutter marks an object that still has the owner reference or field manager of that runtime of OLM v1.
	Boxcutter bool
	// NotUpgradeable is why an OperatorCondition holds upgrades back, if it does.
	NotUpgradeable string

	// fingerprint changes whenever anything but the status may have.
	fingerprint string
	generation  int64
	// inherited marks an object that still has OLM v1's owner reference or field manager.
	inherited bool
	// sharesPullSecrets marks a ServiceAccount whose list of pull secrets Chandler has written to.
	sharesPullSecrets bool
	// wroteCABundle marks an object whose caBundle the next apply would drop.
	wroteCABundle bool
	// unavailable says why the object is not available.
	unavailable string
	deployment  deploymentStatus
}

// Exists reports whether there is such an object.
func (l Live) Exists() bool { return l.UID != "" }

func summarize(object metav1.Object) (string, Live) {
	live := Live{
		UID:         object.GetUID(),
		Deleting:    object.GetDeletionTimestamp() != nil,
		Stamp:       object.GetAnnotations()[StampAnnotation],
		fingerprint: object.GetResourceVersion(),
		generation:  object.GetGeneration(),
		inherited:   slices.ContainsFunc(object.GetOwnerReferences(), isExtension) || managedBy(object, olmManager),
	}
	if isBoxcutters(object) {
		live.Boxcutter, live.inherited = true, true
	}
	if object.GetLabels()[v1.OwnerKindLabel] == v1.ClusterExtensionKind {
		live.Owner = object.GetLabels()[v1.OwnerNameLabel]
	}
	_, live.sharesPullSecrets = object.GetAnnotations()[pullSecretsAnnotation]
	live.wroteCABundle = wroteCABundle(object)
	if live.generation > 0 {
		live.fingerprint = manifest.Digest(fmt.Appendf(nil, "%s %d %q %q", live.UID, live.generation, object.GetLabels(), object.GetAnnotations()))
	}
	switch typed := object.(type) {
	case *appsv1.Deployment:
		live.unavailable, live.deployment = whyDeploymentUnavailable(typed), statusOf(typed)
	case *apiextensionsv1.CustomResourceDefinition:
		live.unavailable = whyCRDUnavailable(typed)
	case *speclessCRD:
		live.unavailable = whyCRDUnavailable(&typed.CustomResourceDefinition)
	case *unstructured.Unstructured:
		switch typed.GroupVersionKind().GroupKind() {
		case manifest.APIServiceKind:
			live.unavailable = whyAPIServiceUnavailable(typed)
		case manifest.ConditionKind:
			live.NotUpgradeable = whyNotUpgradeable(typed)
		}
	}
	return live.Owner, live
}

// mirror returns the mirror of a resource, which it starts on first use. Only objects with the owner
// label are watched, and only their metadata, except for the kinds whose conditions matter.
func (c *Cluster) mirror(ref manifest.Ref, resource schema.GroupVersionResource) *watch.Mirror[Live] {
	if c.watching == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if mirror := c.mirrors[resource]; mirror != nil && !mirror.Gone() {
		return mirror
	}
	options := watch.Options[Live]{
		Name:      resource.GroupResource().String(),
		Selector:  v1.OwnerKindLabel + "=" + v1.ClusterExtensionKind,
		Summarize: summarize,
		Changed:   c.changed,
	}
	switch {
	case ref.Is(manifest.DeploymentKind):
		c.mirrors[resource] = watch.Start(c.watching, c.Kube.AppsV1().Deployments(metav1.NamespaceAll), options)
	case ref.Is(manifest.CRDKind):
		options.PageSize = 50 // Each may take a megabyte.
		c.mirrors[resource] = watch.Start(c.watching, c.crdWatcher, options)
	case hasConditions(ref):
		c.mirrors[resource] = watch.Start(c.watching, c.Dynamic.Resource(resource), options)
	default:
		c.mirrors[resource] = watch.Start(c.watching, c.Metadata.Resource(resource), options)
	}
	return c.mirrors[resource]
}

// hasConditions picks the kinds that are read whole, and have no typed client here.
func hasConditions(ref manifest.Ref) bool {
	return ref.Is(manifest.APIServiceKind) || ref.Is(manifest.ConditionKind)
}

// Inspect returns the state of a managed object, from memory where it can. An object that no extension
// manages may be reported as absent.
func (c *Cluster) Inspect(ctx context.Context, ref manifest.Ref) (Live, error) {
	at, err := c.locateServed(ref)
	if err != nil {
		return Live{}, ignoreMissingAPI(err)
	}
	if mirror := c.mirror(ref, at.resource); mirror != nil && mirror.Current(ctx) {
		live, _ := mirror.Get(at.NamespacedName)
		return live, nil
	}
	object, err := c.Fetch(ctx, ref)
	if object == nil {
		return Live{}, err
	}
	_, live := summarize(object)
	return live, nil
}

// Fetch asks the API server for an object, and returns nil if there is none. Deployments and CRDs come
// whole and typed, and APIServices and OperatorConditions whole; of other kinds only the metadata is read.
func (c *Cluster) Fetch(ctx context.Context, ref manifest.Ref) (metav1.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var object metav1.Object
	err := c.inServedVersion(ref, func(at address) (err error) {
		switch {
		case ref.Is(manifest.DeploymentKind):
			object, err = c.Kube.AppsV1().Deployments(at.Namespace).Get(ctx, at.Name, metav1.GetOptions{})
		case ref.Is(manifest.CRDKind):
			object, err = c.crds.ApiextensionsV1().CustomResourceDefinitions().Get(ctx, at.Name, metav1.GetOptions{})
		case hasConditions(ref):
			object, err = c.Dynamic.Resource(at.resource).Namespace(at.Namespace).Get(ctx, at.Name, metav1.GetOptions{})
		default:
			object, err = c.Metadata.Resource(at.resource).Namespace(at.Namespace).Get(ctx, at.Name, metav1.GetOptions{})
		}
		return err
	})
	if isAbsent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return object, nil
}

// Owns reports whether an object is the session's to change or delete.
func (s *Session) Owns(live Live) bool { return live.Exists() && live.Owner == s.Owner.Label() }

// Existing returns those of refs that exist and belong to the session's extension.
func (s *Session) Existing(ctx context.Context, refs []manifest.Ref) ([]manifest.Ref, error) {
	var existing []manifest.Ref
	for _, ref := range refs {
		live, err := s.Inspect(ctx, ref)
		if err != nil {
			return nil, err
		}
		if s.Owns(live) {
			existing = append(existing, ref)
		}
	}
	return existing, nil
}

// SeesObjects reports whether any kind that is being watched has an object with the extension's labels.
func (s *Session) SeesObjects() bool {
	s.mu.Lock()
	mirrors := slices.Collect(maps.Values(s.mirrors))
	s.mu.Unlock()
	return slices.ContainsFunc(mirrors, func(mirror *watch.Mirror[Live]) bool { return len(mirror.Group(s.Owner.Label())) > 0 })
}
