// Package rbac finds all that a ServiceAccount lacks to manage a release, so that an admin
// can grant it in one go.
package rbac

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/kube/policyrule"
)

// Missing lists what the client's user may not do, of all that it takes to apply some objects on the
// server side and to delete others. That includes holding each rule that the roles among them grant,
// unless the user may escalate and bind. The lines are sorted, and read like
//
//	create, patch deployments.apps named "web" in namespace shop
//
// It writes nothing. Under RBAC alone it makes one request for each namespace, one for the cluster,
// and one for each binding to a role that is not among the objects.
func Missing(ctx context.Context, asServiceAccount kubernetes.Interface, mapper meta.RESTMapper, apply, remove []*unstructured.Unstructured) ([]string, error) {
	c := &checker{
		access:    newAccess(asServiceAccount),
		mapper:    mapper,
		resources: definedResources(slices.Concat(remove, apply)),
		missing:   map[need][]rbacv1.PolicyRule{},
	}
	// Applying is a patch, which is also checked as a create if the object is not there.
	if err := c.checkObjects(ctx, apply, "create", "patch"); err != nil {
		return nil, err
	}
	if err := c.checkObjects(ctx, remove, "delete"); err != nil {
		return nil, err
	}
	roles := policyrule.Read(apply)
	footprint, err := roles.Footprint()
	if err == nil {
		err = budget.Take(ctx, footprint)
	}
	if err != nil {
		return nil, err
	}
	if err := c.checkGrants(ctx, roles); err != nil {
		return nil, err
	}
	return c.lines(), nil
}

type checker struct {
	*access
	mapper    meta.RESTMapper
	resources map[schema.GroupKind]resource
	missing   map[need][]rbacv1.PolicyRule
}

// need is where rules are lacking, and whether they are only needed in order to grant them.
type need struct {
	namespace string
	toGrant   bool
}

type resource struct {
	plural     string
	namespaced bool
}

// definedResources reads the CRDs among objects, whose kinds the cluster may not know yet.
func definedResources(objects []*unstructured.Unstructured) map[schema.GroupKind]resource {
	resources := map[schema.GroupKind]resource{}
	for _, object := range objects {
		if object.GetKind() != "CustomResourceDefinition" {
			continue
		}
		spec := func(path ...string) string {
			value, _, _ := unstructured.NestedString(object.Object, append([]string{"spec"}, path...)...)
			return value
		}
		resources[schema.GroupKind{Group: spec("group"), Kind: spec("names", "kind")}] = resource{spec("names", "plural"), spec("scope") == "Namespaced"}
	}
	return resources
}

func (c *checker) resourceOf(object *unstructured.Unstructured) (resource, error) {
	kind := object.GroupVersionKind()
	if known, ok := c.resources[kind.GroupKind()]; ok {
		return known, nil
	}
	var found resource
	switch mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version); {
	case err == nil:
		found = resource{mapping.Resource.Resource, mapping.Scope.Name() == meta.RESTScopeNameNamespace}
	case meta.IsNoMatchError(err):
		// The API may come later. The usual plural is right for every kind that a bundle may ship.
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		found = resource{plural.Resource, object.GetNamespace() != ""}
	default:
		return resource{}, fmt.Errorf("finding the API of %s %s: %w", kind.Kind, object.GetName(), err)
	}
	c.resources[kind.GroupKind()] = found
	return found, nil
}

func (c *checker) checkObjects(ctx context.Context, objects []*unstructured.Unstructured, verbs ...string) error {
	for _, object := range objects {
		resource, err := c.resourceOf(object)
		if err != nil {
			return err
		}
		wanted := request{group: object.GroupVersionKind().Group, resource: resource.plural, name: object.GetName()}
		if resource.namespaced {
			wanted.namespace = object.GetNamespace()
		}
		for _, wanted.verb = range verbs {
			if allowed, err := c.allows(ctx, wanted); err != nil {
				return err
			} else if !allowed {
				c.lack(wanted)
			}
		}
	}
	return nil
}

func (c *checker) lack(wanted request) {
	key := need{namespace: wanted.namespace}
	c.missing[key] = append(c.missing[key], wanted.rule())
}

func roleRequest(verb, kind, namespace, name string) request {
	resource := "roles"
	if kind == "ClusterRole" {
		resource = "clusterroles"
	}
	return request{verb: verb, group: rbacv1.GroupName, resource: resource, namespace: namespace, name: name}
}

// checkGrants follows RBAC's guard against escalation: nobody writes or binds a role without either
// holding its rules or having the verb escalate or bind on it.
func (c *checker) checkGrants(ctx context.Context, set policyrule.Set) error {
	for _, role := range set.Roles {
		if err := c.checkGrant(ctx, &role, roleRequest("escalate", role.Kind, role.Namespace, role.Name)); err != nil {
			return err
		}
	}
	for _, binding := range set.Bindings {
		bind := roleRequest("bind", binding.RoleRef.Kind, binding.Namespace, binding.RoleRef.Name)
		var err error
		if role := set.RoleOf(binding); role != nil {
			err = c.checkGrant(ctx, role, bind)
		} else {
			err = c.checkForeignBinding(ctx, binding, bind)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) checkGrant(ctx context.Context, role *rbacv1.ClusterRole, exemption request) error {
	held, err := c.rulesIn(ctx, exemption.namespace)
	if err != nil {
		return err
	}
	rules := role.Rules
	if role.AggregationRule != nil {
		// Such a role can come to hold anything.
		all := []string{"*"}
		rules = []rbacv1.PolicyRule{{Verbs: all, APIGroups: all, Resources: all}, {Verbs: all, NonResourceURLs: all}}
	}
	uncovered := policyrule.Uncovered(held.rules, rules)
	if len(uncovered) == 0 {
		return nil
	}
	if exempt, err := c.allows(ctx, exemption); err != nil || exempt {
		return err
	}
	// Holding a URL in one namespace is no use to anyone, so it is not asked for.
	urlInNamespace := exemption.namespace != "" && slices.ContainsFunc(uncovered, func(rule rbacv1.PolicyRule) bool { return len(rule.NonResourceURLs) > 0 })
	if role.AggregationRule != nil || urlInNamespace {
		c.lack(exemption)
		return nil
	}
	key := need{namespace: exemption.namespace, toGrant: true}
	c.missing[key] = append(c.missing[key], uncovered...)
	return nil
}

// checkForeignBinding asks the API server by a dry run, since the user may hold the rules of a role
// without being allowed to read it.
func (c *checker) checkForeignBinding(ctx context.Context, binding rbacv1.RoleBinding, bind request) error {
	if allowed, err := c.allows(ctx, bind); err != nil || allowed {
		return err
	}
	body, err := json.Marshal(binding)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: "chandler", Force: new(true)}
	if binding.Namespace == "" {
		_, err = c.client.RbacV1().ClusterRoleBindings().Patch(ctx, binding.Name, types.ApplyPatchType, body, options)
	} else {
		_, err = c.client.RbacV1().RoleBindings(binding.Namespace).Patch(ctx, binding.Name, types.ApplyPatchType, body, options)
	}
	switch {
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		c.lack(bind)
	case err != nil && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err):
		return fmt.Errorf("trying %s %s in a dry run: %w", binding.Kind, binding.Name, err)
	}
	return nil
}

func (c *checker) lines() []string {
	var lines []string
	for key, rules := range c.missing {
		suffix := " " + policyrule.Scope(key.namespace)
		if key.toGrant {
			suffix += " (in order to grant it)"
		}
		if key.namespace != "" {
			rules = policyrule.Uncovered(slices.Concat(c.missing[need{}], c.missing[need{toGrant: true}]), rules)
		}
		for _, line := range policyrule.Describe(rules) {
			lines = append(lines, line+suffix)
		}
	}
	slices.Sort(lines)
	return lines
}
