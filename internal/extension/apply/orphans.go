package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/kube/watch"
)

// A Deployment whose selector changes is deleted without its ReplicaSets, so that their pods go on serving.
// ReplicaSets are changed with the caller's own rights: who may delete a Deployment may end its pods.

// orphanLabel names the extension on such a ReplicaSet. Operators copy the owner labels onto their operands, but never see this one.
const orphanLabel = "olm.operatorframework.io/orphaned-by"

var replicaSets = appsv1.SchemeGroupVersion.WithResource("replicasets")

// replicaSet is what is kept of one that has the label.
type replicaSet struct {
	types.NamespacedName
	uid, controller types.UID
	deleting        bool
}

func summarizeReplicaSet(object metav1.Object) (string, replicaSet) {
	summary := replicaSet{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}, uid: object.GetUID(), deleting: object.GetDeletionTimestamp() != nil}
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		summary.controller = controller.UID
	}
	return object.GetLabels()[orphanLabel], summary
}

func (c *Cluster) orphanMirror() *watch.Mirror[replicaSet] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.orphans == nil && c.watching != nil {
		c.orphans = watch.Start(c.watching, c.Metadata.Resource(replicaSets), watch.Options[replicaSet]{
			Name: "replicasets", Selector: orphanLabel, Summarize: summarizeReplicaSet, Changed: c.changed,
		})
	}
	return c.orphans
}

func (c *Cluster) listReplicaSets(ctx context.Context, namespace, selector string) ([]replicaSet, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	list, err := c.Metadata.Resource(replicaSets).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("listing the ReplicaSets in %s: %w", namespace, err)
	}
	all := make([]replicaSet, len(list.Items))
	for i := range list.Items {
		_, all[i] = summarizeReplicaSet(&list.Items[i])
	}
	return all, nil
}

// markReplicaSets labels a Deployment's ReplicaSets before they are orphaned, so that they can always be found again.
func (s *Session) markReplicaSets(ctx context.Context, deployment manifest.Ref, live Live) error {
	all, err := s.listReplicaSets(ctx, deployment.Namespace, live.deployment.selector)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for _, set := range all {
		if set.controller != live.UID {
			continue
		}
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"labels":{%q:%q}}}`, set.uid, orphanLabel, s.Owner.Label())
		reply, err := s.Metadata.Resource(replicaSets).Namespace(set.Namespace).Patch(ctx, set.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("labelling ReplicaSet %s: %w", set.NamespacedName, err)
		}
		if mirror := s.orphanMirror(); mirror != nil && err == nil {
			group, summary := summarizeReplicaSet(reply)
			mirror.Wrote(reply, group, summary)
		}
	}
	return nil
}

// orphansBeside returns the extension's labelled ReplicaSets, but for those that one of deployments has adopted.
func (s *Session) orphansBeside(ctx context.Context, deployments []manifest.Ref) (orphans []replicaSet, err error) {
	if mirror := s.orphanMirror(); mirror != nil && mirror.Current(ctx) {
		orphans = slices.Collect(maps.Values(mirror.Group(s.Owner.Label())))
	} else if orphans, err = s.listReplicaSets(ctx, s.Owner.Namespace, orphanLabel+"="+s.Owner.Label()); err != nil {
		return nil, err
	}
	for _, ref := range deployments {
		live, err := s.Inspect(ctx, ref)
		if err != nil {
			return nil, err
		}
		orphans = slices.DeleteFunc(orphans, func(set replicaSet) bool { return live.Exists() && set.controller == live.UID })
	}
	return orphans, nil
}

// Retire ends the pods of earlier releases: those of the retired Deployments, and those of the ReplicaSets
// that none of the current ones has adopted. Each object stays until its pods have gone.
func (s *Session) Retire(ctx context.Context, current, retired []manifest.Ref) error {
	orphans, err := s.orphansBeside(ctx, current)
	failures := []error{err}
	for _, ref := range retired {
		failures = append(failures, s.remove(ctx, ref, metav1.DeletePropagationForeground))
	}
	for _, set := range orphans {
		if set.deleting {
			continue
		}
		ref := manifest.Ref{APIVersion: "apps/v1", Kind: "ReplicaSet", Namespace: set.Namespace, Name: set.Name}
		failures = append(failures, s.withoutStalling(ctx, ref, deletion, 0, func(ctx context.Context) error {
			options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground), Preconditions: &metav1.Preconditions{UID: &set.uid}}
			if err := s.Metadata.Resource(replicaSets).Namespace(set.Namespace).Delete(ctx, set.Name, options); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("deleting %s: %w", ref, err)
			}
			return nil
		}))
	}
	return errors.Join(failures...)
}
