package crd

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/apply"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// drainTimeout bounds one round of deleting a CRD's objects.
const drainTimeout = time.Minute

// Stays reports whether a CRD outlives the objects that are going, of which it is one.
func (c Client) Stays(ctx context.Context, crd Live, policy v1.CRDUninstallPolicy, going []manifest.Ref) (bool, error) {
	switch {
	case crd.DeletionTimestamp != nil || policy == v1.CRDUninstallDelete:
		return false, nil
	case policy == v1.CRDUninstallKeep:
		return true, nil
	}
	return c.InUse(ctx, crd, going)
}

// Unprunable returns the CRDs among the objects that a release drops which stay, because they have objects.
func (c Client) Unprunable(ctx context.Context, dropped []manifest.Ref) (kept []manifest.Ref, err error) {
	err = c.sortOut(ctx, dropped, func(crd Live, stays bool) error {
		if stays {
			kept = append(kept, crd.Ref)
		}
		return nil
	})
	return kept, err
}

// Prune deletes the CRDs among the objects that a release has dropped, and returns those that are [Client.Unprunable].
func (c Client) Prune(ctx context.Context, dropped []manifest.Ref) (kept []manifest.Ref, err error) {
	err = c.sortOut(ctx, dropped, func(crd Live, stays bool) error {
		if !stays {
			return c.Delete(ctx, crd)
		}
		kept = append(kept, crd.Ref)
		return c.keep(ctx, crd, dropped, false)
	})
	return kept, err
}

func (c Client) sortOut(ctx context.Context, dropped []manifest.Ref, each func(crd Live, stays bool) error) error {
	crds, err := c.Own(ctx, dropped)
	failures := []error{err}
	for _, crd := range crds {
		stays, err := c.Stays(ctx, crd, v1.CRDUninstallKeepIfUsed, dropped)
		if err == nil {
			err = each(crd, stays)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// Drain deletes all objects of a CRD, and returns how many it found. The CRD and its operator stay,
// so that finalizers can run.
func (c Client) Drain(ctx context.Context, crd Live) (int, error) {
	resource, served := crd.resource()
	if !served || !crd.established() {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	objects := c.Session.Metadata.Resource(resource)
	// Until its cache of a kind has started, the API server refuses a list that has no limit, which costs a second for each CRD.
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return objects.List(ctx, options)
	})
	var present []client.ObjectKey
	found := 0
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if found++; item.(client.Object).GetDeletionTimestamp() == nil {
			present = append(present, client.ObjectKeyFromObject(item.(client.Object)))
		}
		return nil
	})
	if err != nil {
		return 0, client.IgnoreNotFound(fmt.Errorf("listing the objects of %s: %w", crd.Ref, err))
	}
	if found == 0 {
		return 0, nil
	}
	// The right to delete a CRD is the right to delete its objects, so a ServiceAccount needs only that.
	if err := c.Session.Delete(ctx, crd.Ref, crd.UID, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
		return 0, err
	}
	for _, object := range present {
		if err := objects.Namespace(object.Namespace).Delete(ctx, object.Name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return 0, fmt.Errorf("deleting %s %s: %w", crd.Spec.Names.Kind, object, err)
		}
	}
	return found, nil
}

// Delete deletes a CRD, and with it any objects that it has.
func (c Client) Delete(ctx context.Context, crd Live) error {
	if crd.DeletionTimestamp != nil {
		return nil
	}
	return c.Session.Delete(ctx, crd.Ref, crd.UID, metav1.DeleteOptions{})
}

// Disown leaves a CRD behind for the next extension of the same package. going is what will be deleted.
func (c Client) Disown(ctx context.Context, crd Live, going []manifest.Ref) error {
	return c.keep(ctx, crd, going, true)
}

// keep makes a CRD fit to outlive the objects that are going.
func (c Client) keep(ctx context.Context, crd Live, going []manifest.Ref, disown bool) error {
	before, err := toUnstructured(crd.CustomResourceDefinition)
	if err != nil {
		return err
	}
	after := before.DeepCopy()
	if losesConversion(before, going) {
		after = withoutConversion(after)
	} else if !disown {
		return nil
	}
	// The CRD may no longer be what its manifest says.
	unstructured.RemoveNestedField(after.Object, "metadata", "annotations", apply.StampAnnotation)
	if disown {
		apply.Disown(after)
		manifest.SetMeta(after, "annotations", v1.KeptFromPackageAnnotation, c.Session.Package)
	}
	body, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err == nil {
		err = c.Session.MergePatch(ctx, crd.Ref, crd.CustomResourceDefinition, body)
	}
	if err != nil {
		return fmt.Errorf("keeping %s: %w", crd.Ref, err)
	}
	return nil
}
