package testbed

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// Deployment names the Deployment of an [Operator].
func Deployment(name string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: name}}
}

// Settings names the ConfigMap that all versions of an [Operator] have.
func Settings(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: name + "-settings"}}
}

// CRD names the CRD of an [Operator].
func CRD(name string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "widgets." + name + ".example.com"}}
}

// Record names the index Secret of a release record.
func Record(name string, revision int) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: SystemNamespace, Name: fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, revision)}}
}

// Read fills in an object, and returns it.
func Read[T client.Object](b *Bed, object T) T {
	b.t.Helper()
	require.NoError(b.t, b.Get(context.Background(), client.ObjectKeyFromObject(object), object))
	return object
}

// Merge sends a JSON merge patch, as a user would.
func (b *Bed) Merge(object client.Object, format string, args ...any) {
	b.t.Helper()
	require.NoError(b.t, b.Patch(context.Background(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

// Make creates an object from YAML, waiting for its API if that is new.
func (b *Bed) Make(format string, args ...any) *unstructured.Unstructured {
	b.t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(b.t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), object))
	b.Eventually(func(c *assert.CollectT) { require.NoError(c, b.Create(context.Background(), object)) })
	return object
}

// Widget creates a user's object of an [Operator]'s CRD. spec is in YAML's flow style.
func (b *Bed) Widget(operator, spec string, finalizers ...string) *unstructured.Unstructured {
	b.t.Helper()
	return b.Make(`{apiVersion: %s.example.com/v1, kind: Widget, metadata: {name: mine, namespace: default, finalizers: [%s]}, spec: {%s}}`,
		operator, strings.Join(finalizers, ","), spec)
}

// StandIn installs a CRD that takes any object, for an API that another project provides.
func (b *Bed) StandIn(group, version, kind string, scope apiextensionsv1.ResourceScope) *apiextensionsv1.CustomResourceDefinition {
	b.t.Helper()
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural.Resource + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: scope, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural.Resource},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			}},
		},
	}
	require.NoError(b.t, b.ControlPlane.InstallCRDs(context.Background(), crd))
	t := b.t
	t.Cleanup(func() {
		require.NoError(t, client.IgnoreNotFound(b.Delete(context.Background(), crd)))
		require.Eventually(t, func() bool {
			return apierrors.IsNotFound(b.Get(context.Background(), client.ObjectKeyFromObject(crd), crd))
		}, Patience, 25*time.Millisecond)
	})
	return crd
}

// CertManager installs stand-ins for cert-manager's CRDs, and for its Deployments, which issue nothing.
func (b *Bed) CertManager() {
	b.t.Helper()
	b.CertManagerCRDs()
	for name, component := range map[string]string{"cert-manager": "controller", "cainjector": "cainjector"} {
		b.Namespace(name)
		deployment, t := b.Make(`{apiVersion: apps/v1, kind: Deployment,
		  metadata: {namespace: %[1]s, name: %[1]s, labels: {app.kubernetes.io/name: %[1]s, app.kubernetes.io/component: %[2]s}},
		  spec: {selector: {matchLabels: {app: it}}, template: {metadata: {labels: {app: it}}, spec: {containers: [{name: it, image: registry.example/it}]}}}}`, name, component), b.t
		t.Cleanup(func() { require.NoError(t, client.IgnoreNotFound(b.Delete(context.Background(), deployment))) })
		b.SetAvailable(name, true)
	}
}

// CertManagerCRDs installs what an uninstall of cert-manager leaves.
func (b *Bed) CertManagerCRDs() {
	b.t.Helper()
	b.StandIn("cert-manager.io", "v1", "Certificate", apiextensionsv1.NamespaceScoped)
	b.StandIn("cert-manager.io", "v1", "Issuer", apiextensionsv1.NamespaceScoped)
}

// Records returns the status of each of an extension's records, by revision.
func (b *Bed) Records(t require.TestingT, name string) map[int]string {
	var list corev1.SecretList
	require.NoError(t, b.List(context.Background(), &list, client.InNamespace(SystemNamespace), client.MatchingLabels{"name": manifest.Owner{Name: name}.Label(), "type": "index"}))
	records := map[int]string{}
	for _, secret := range list.Items {
		revision, err := strconv.Atoi(secret.Labels["version"])
		require.NoError(t, err)
		records[revision] = secret.Labels["status"]
	}
	return records
}

// AwaitRecords waits until an extension's records have exactly these statuses.
func (b *Bed) AwaitRecords(name string, want map[int]string) {
	b.t.Helper()
	b.Eventually(func(c *assert.CollectT) { assert.Equal(c, want, b.Records(c, name)) })
}

var managedKinds = map[string][]string{
	"v1":                              {"ConfigMap", "Secret", "Service", "ServiceAccount"},
	"apps/v1":                         {"Deployment"},
	"apiextensions.k8s.io/v1":         {"CustomResourceDefinition"},
	"rbac.authorization.k8s.io/v1":    {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"},
	"admissionregistration.k8s.io/v1": {"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"},
}

// Managed lists, as sorted "Kind name", the objects of built-in kinds that carry an extension's label.
func (b *Bed) Managed(t require.TestingT, name string) []string {
	var found []string
	for version, kinds := range managedKinds {
		for _, kind := range kinds {
			list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind + "List"}}
			require.NoError(t, b.List(context.Background(), list, client.MatchingLabels{v1.OwnerNameLabel: manifest.Owner{Name: name}.Label()}))
			for _, object := range list.Items {
				found = append(found, kind+" "+object.Name)
			}
		}
	}
	slices.Sort(found)
	return found
}

// AwaitOnly waits until the cluster holds one version of a plain [Operator], nothing of any other, and
// one deployed record with no rollout under way.
func (b *Bed) AwaitOnly(name, version string) {
	b.t.Helper()
	b.Eventually(func(c *assert.CollectT) {
		b.requireRunning(c, name, version)

		statuses := slices.Collect(maps.Values(b.Records(c, name)))
		require.Equal(c, []string{"deployed"}, slices.DeleteFunc(statuses, func(s string) bool { return s == "superseded" || s == "failed" }))

		objects := b.Managed(c, name)
		require.Len(c, objects, 11)
		require.Contains(c, objects, "ConfigMap "+name+"-only-"+version)
	})
}

// AwaitRepair deletes one object of an [Operator] and edits another, and waits until both are as version has them.
func (b *Bed) AwaitRepair(name, version string) {
	b.t.Helper()
	require.NoError(b.t, b.Delete(context.Background(), Deployment(name)))
	b.Merge(Settings(name), `{"data":{"version":"edited"}}`)
	b.Eventually(func(c *assert.CollectT) { b.requireRunning(c, name, version) })
}

// AwaitRecreated deletes an object, and waits until it is back.
func (b *Bed) AwaitRecreated(object client.Object) {
	b.t.Helper()
	require.NoError(b.t, b.Delete(context.Background(), object))
	b.Eventually(func(c *assert.CollectT) {
		require.NoError(c, b.Get(context.Background(), client.ObjectKeyFromObject(object), object))
	})
}

func (b *Bed) requireRunning(c *assert.CollectT, name, version string) {
	deployment, settings := Deployment(name), Settings(name)
	require.NoError(c, b.Get(context.Background(), client.ObjectKeyFromObject(deployment), deployment))
	require.Equal(c, "registry.example/"+name+":"+version, deployment.Spec.Template.Spec.Containers[0].Image)
	require.NoError(c, b.Get(context.Background(), client.ObjectKeyFromObject(settings), settings))
	require.Equal(c, map[string]string{"version": version, "since-" + version: "yes"}, settings.Data)
}

// AwaitQuiet waits until the controller has made no call for a while, and returns its calls so far.
// That nothing happens is the one thing that no condition can show.
func (b *Bed) AwaitQuiet() []Call {
	b.t.Helper()
	count := -1
	require.Eventually(b.t, func() bool {
		before := count
		count = len(b.API.Calls())
		return count == before
	}, Patience, time.Second, "the controller does not come to rest")
	return b.API.Calls()
}
