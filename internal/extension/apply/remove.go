package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/bundle"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// Remove deletes those of refs that are the extension's, webhooks first. It leaves CRDs alone, and keeps the ServiceAccount default.
func (s *Session) Remove(ctx context.Context, refs []manifest.Ref) error {
	var failures []error
	for _, ref := range inRemovalOrder(refs) {
		if !ref.Is(manifest.CRDKind) {
			failures = append(failures, s.remove(ctx, ref, metav1.DeletePropagationBackground))
		}
	}
	return errors.Join(failures...)
}

func (s *Session) remove(ctx context.Context, ref manifest.Ref, policy metav1.DeletionPropagation) error {
	live, err := s.Inspect(ctx, ref)
	if err == nil && !s.Owns(live) {
		// The watch does not show an object that has lost its labels.
		var object metav1.Object
		if object, err = s.FetchOwn(ctx, ref); object == nil {
			return err
		}
		_, live = summarize(object)
	}
	if err != nil || live.Deleting {
		return err
	}
	if ref.IsDefaultAccount() {
		return s.releaseAccount(ctx, ref, live)
	}
	if spare, err := s.wouldTakeItsSecret(ctx, ref, live); err != nil {
		return err
	} else if spare {
		policy = metav1.DeletePropagationOrphan
	}
	return s.withoutStalling(ctx, ref, deletion, 0, func(ctx context.Context) error {
		return s.Delete(ctx, ref, live.UID, metav1.DeleteOptions{PropagationPolicy: &policy})
	})
}

// Delete removes the object with this UID. Its dependents go in the background, unless options say otherwise.
func (s *Session) Delete(ctx context.Context, ref manifest.Ref, uid types.UID, options metav1.DeleteOptions) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	options.Preconditions = &metav1.Preconditions{UID: &uid}
	options.PropagationPolicy = cmp.Or(options.PropagationPolicy, new(metav1.DeletePropagationBackground))
	s.memory.setApplied(ref, applied{})
	err := s.inServedVersion(ref, func(at address) error {
		return s.writer.Resource(at.resource).Namespace(at.Namespace).Delete(ctx, at.Name, options)
	})
	if err != nil && !isAbsent(err) {
		return fmt.Errorf("deleting %s: %w", ref, err)
	}
	return nil
}

// Scan finds the extension's objects by their labels, for when no record lists them. Controllers copy
// labels onto objects of their own, so a label alone is not enough.
func (s *Session) Scan(ctx context.Context) ([]manifest.Ref, error) {
	found, err := s.Find(ctx, labels.Set{v1.OwnerKindLabel: v1.ClusterExtensionKind, v1.OwnerNameLabel: s.Owner.Label()}.String())
	var refs []manifest.Ref
	for _, object := range found {
		controller := metav1.GetControllerOf(object)
		if managedBy(object, FieldManager) || managedBy(object, olmManager) || isBoxcutters(object) || controller != nil && isExtension(*controller) {
			refs = append(refs, manifest.RefTo(object))
		}
	}
	return refs, err
}

// Find lists the metadata of the objects that match any of some label selectors, of all kinds that a release can have.
func (c *Cluster) Find(ctx context.Context, selectors ...string) ([]*metav1.PartialObjectMetadata, error) {
	// A broken aggregated API must not hold up an uninstall, and cannot hold a bundle's objects.
	lists, err := c.discovery.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("listing the cluster's APIs: %w", err)
	}
	kinds := bundle.KindNames()
	found := map[types.UID]*metav1.PartialObjectMetadata{}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			continue
		}
		for _, resource := range list.APIResources {
			if !slices.Contains(kinds, resource.Kind) || !slices.Contains(resource.Verbs, "list") {
				continue
			}
			for _, selector := range selectors {
				objects, err := c.list(ctx, version.WithResource(resource.Name), selector)
				// Another operator's kind may share a name with one of a bundle's, and may be broken.
				if err != nil && (builtIn.IsGroupRegistered(version.Group) || !IsServerFault(err)) {
					return nil, fmt.Errorf("listing %s: %w", resource.Name, err)
				}
				for _, object := range objects {
					object.SetGroupVersionKind(version.WithKind(resource.Kind))
					found[object.UID] = &object
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *metav1.PartialObjectMetadata) int {
		return strings.Compare(manifest.RefTo(a).String(), manifest.RefTo(b).String())
	}), nil
}

func (c *Cluster) list(ctx context.Context, resource schema.GroupVersionResource, selector string) ([]metav1.PartialObjectMetadata, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	list, err := c.Metadata.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return list.Items, nil
}

// IsServerFault reports whether the API server answered, but could not serve the objects.
func IsServerFault(err error) bool {
	return apierrors.IsInternalError(err) || apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded)
}
