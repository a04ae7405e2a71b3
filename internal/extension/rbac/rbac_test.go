package rbac_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/chandler-olm/chandler/internal/bundle"
	"github.com/chandler-olm/chandler/internal/dev/sandbox"
	"github.com/chandler-olm/chandler/internal/extension/rbac"
	"github.com/chandler-olm/chandler/internal/kube/policyrule"
	"github.com/chandler-olm/chandler/test/support/realdata"
	"github.com/chandler-olm/chandler/test/support/sandboxtest"
)

var plane *sandbox.ControlPlane

func TestMain(m *testing.M) {
	sandboxtest.Main(m, sandbox.Options{}, func(started *sandbox.ControlPlane) error {
		plane = started
		return nil
	})
}

type objects = []*unstructured.Unstructured

// account is a ServiceAccount with no rights, in a namespace of its own.
type account struct {
	*testing.T
	namespace   string
	admin, self client.Client
	clientset   kubernetes.Interface
	requests    atomic.Int32
	next        http.RoundTripper
	// unlisted makes the cluster seem to have an authorizer that cannot list its rules.
	unlisted bool
}

func (a *account) RoundTrip(request *http.Request) (*http.Response, error) {
	a.requests.Add(1)
	response, err := a.next.RoundTrip(request)
	if err == nil && a.unlisted && strings.HasSuffix(request.URL.Path, "selfsubjectrulesreviews") {
		response.Body.Close()
		response.Header.Set("Content-Type", "application/json")
		response.Body = io.NopCloser(strings.NewReader(`{"status": {"incomplete": true}}`))
	}
	return response, err
}

func newAccount(t *testing.T, namespace string) *account {
	a := &account{T: t, namespace: namespace}
	config := rest.CopyConfig(plane.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":installer"
	var err error
	a.admin, err = client.New(plane.Config, client.Options{})
	require.NoError(t, err)
	a.self, err = client.New(config, client.Options{Mapper: a.admin.RESTMapper()})
	require.NoError(t, err)
	config.WrapTransport = transport.Wrappers(config.WrapTransport, func(next http.RoundTripper) http.RoundTripper { a.next = next; return a })
	a.clientset = kubernetes.NewForConfigOrDie(config)
	require.NoError(t, a.admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	return a
}

func (a *account) parse(manifests string) objects {
	var parsed objects
	for line := range strings.Lines(strings.NewReplacer("NS", a.namespace, "RBAC", "apiVersion: rbac.authorization.k8s.io/v1").Replace(strings.TrimSpace(manifests))) {
		object := &unstructured.Unstructured{}
		require.NoError(a, yaml.Unmarshal([]byte(line), object))
		parsed = append(parsed, object)
	}
	return parsed
}

func (a *account) missing(apply, remove objects) []string {
	lines, err := rbac.Missing(a.Context(), a.clientset, a.admin.RESTMapper(), apply, remove)
	require.NoError(a, err)
	return lines
}

var linePattern = regexp.MustCompile(`^(\S+(?:, \S+)*) (URL )?(\S+)(?: named "(.*)")? (?:cluster-wide|in namespace (\S+))(?: \(in order to grant it\))?$`)

// grant does what an admin would who reads the lines.
func (a *account) grant(lines ...string) {
	rules := map[string][]rbacv1.PolicyRule{}
	for _, line := range lines {
		match := linePattern.FindStringSubmatch(line)
		require.NotNil(a, match, line)
		rule := rbacv1.PolicyRule{Verbs: strings.Split(match[1], ", ")}
		if match[2] != "" {
			rule.NonResourceURLs = []string{match[3]}
		} else {
			qualified, subresource, _ := strings.Cut(match[3], "/")
			resource, group, _ := strings.Cut(qualified, ".")
			rule.APIGroups, rule.Resources = []string{group}, []string{strings.TrimSuffix(resource+"/"+subresource, "/")}
		}
		if match[4] != "" {
			rule.ResourceNames = strings.Split(match[4], `", "`)
		}
		rules[match[5]] = append(rules[match[5]], rule)
	}
	for namespace, rules := range rules {
		role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{GenerateName: "granted-"}, Rules: rules}
		require.NoError(a, a.admin.Create(a.Context(), role))
		meta := metav1.ObjectMeta{Name: role.Name, Namespace: namespace}
		subjects := []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: a.namespace, Name: "installer"}}
		ref := rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}
		var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}
		if namespace == "" {
			binding = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: ref}
		}
		require.NoError(a, a.admin.Create(a.Context(), binding))
	}
}

func (a *account) apply(object *unstructured.Unstructured) error {
	return a.self.Apply(a.Context(), client.ApplyConfigurationFromUnstructured(object.DeepCopy()), client.FieldOwner("test"), client.ForceOwnership)
}

// eventually allows for the API server's caches of roles and of APIs.
func (a *account) eventually(check func(*assert.CollectT)) {
	require.EventuallyWithT(a, check, time.Minute, 20*time.Millisecond)
}

func (a *account) requireEnough(apply, remove objects) {
	a.eventually(func(c *assert.CollectT) { assert.Empty(c, a.missing(apply, remove)) })
	for _, object := range apply {
		a.eventually(func(c *assert.CollectT) { assert.NoError(c, a.apply(object)) })
	}
	for _, object := range remove {
		require.NoError(a, client.IgnoreNotFound(a.self.Delete(a.Context(), object)))
	}
}

const roleAndBinding = `
{RBAC, kind: Role, metadata: {name: r, namespace: NS}, rules: [{apiGroups: [apps], resources: [deployments/scale], verbs: [get, update]}]}
{RBAC, kind: RoleBinding, metadata: {name: r, namespace: NS}, roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: kiln}]}`

func TestGrantingWhatIsListedIsEnough(t *testing.T) {
	a := newAccount(t, "all")
	apply := a.parse(roleAndBinding + `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pottery.kiln.test}, spec: {group: kiln.test, scope: Namespaced, names: {kind: Pot, plural: pottery}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
{apiVersion: kiln.test/v1, kind: Pot, metadata: {name: first, namespace: NS}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: NS}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: NS}}
{RBAC, kind: ClusterRole, metadata: {name: kiln}, rules: [{nonResourceURLs: [/metrics], verbs: [get]}, {apiGroups: [""], resources: [nodes], verbs: ["*"]}]}
{RBAC, kind: ClusterRole, metadata: {name: sum}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}}
{RBAC, kind: ClusterRoleBinding, metadata: {name: kiln}, roleRef: {kind: ClusterRole, name: "system:auth-delegator"}}`)
	remove := a.parse("{apiVersion: v1, kind: Secret, metadata: {name: old, namespace: NS}}")

	lines := a.missing(apply, remove)
	assert.Equal(t, []string{
		`* nodes cluster-wide (in order to grant it)`,
		`bind clusterroles.rbac.authorization.k8s.io named "system:auth-delegator" cluster-wide`,
		`create, escalate, patch clusterroles.rbac.authorization.k8s.io named "sum" cluster-wide`,
		`create, patch clusterrolebindings.rbac.authorization.k8s.io named "kiln" cluster-wide`,
		`create, patch clusterroles.rbac.authorization.k8s.io named "kiln" cluster-wide`,
		`create, patch configmaps named "a", "b" in namespace all`,
		`create, patch customresourcedefinitions.apiextensions.k8s.io named "pottery.kiln.test" cluster-wide`,
		`create, patch pottery.kiln.test named "first" in namespace all`,
		`create, patch rolebindings.rbac.authorization.k8s.io named "r" in namespace all`,
		`create, patch roles.rbac.authorization.k8s.io named "r" in namespace all`,
		`delete secrets named "old" in namespace all`,
		`get URL /metrics cluster-wide (in order to grant it)`,
		`get, update deployments.apps/scale in namespace all (in order to grant it)`,
	}, lines)
	assert.EqualValues(t, 3, a.requests.Load())

	a.grant(lines...)
	a.requireEnough(apply, remove)
}

func TestEscalateAndBindStandInForHoldingTheRules(t *testing.T) {
	a := newAccount(t, "verbs")
	apply := a.parse(roleAndBinding)
	a.grant("create, patch, escalate roles.rbac.authorization.k8s.io in namespace verbs", "create, patch rolebindings.rbac.authorization.k8s.io in namespace verbs")
	a.requireEnough(apply[:1], nil)
	assert.Equal(t, []string{"get, update deployments.apps/scale in namespace verbs (in order to grant it)"}, a.missing(apply, nil))
	assert.True(t, apierrors.IsForbidden(a.apply(apply[1])))

	a.grant("bind roles.rbac.authorization.k8s.io in namespace verbs")
	a.requireEnough(apply, nil)
}

func TestARoleWithTooManyCombinationsIsNotChecked(t *testing.T) {
	a := newAccount(t, "combinations")
	role := a.parse(fmt.Sprintf("{RBAC, kind: ClusterRole, metadata: {name: a}, rules: [{apiGroups: %[1]s, resources: %[1]s, verbs: %[1]s}]}", "["+strings.Repeat("a,", 100)+"]"))
	_, err := rbac.Missing(t.Context(), a.clientset, a.admin.RESTMapper(), role, nil)
	assert.ErrorIs(t, err, policyrule.ErrTooMany)
}

func TestRightsInANamespaceDoNotCountClusterWide(t *testing.T) {
	a := newAccount(t, "scoped")
	a.grant("* *.* in namespace scoped")
	a.requireEnough(a.parse(roleAndBinding+"\n{RBAC, kind: RoleBinding, metadata: {name: view, namespace: NS}, roleRef: {kind: ClusterRole, name: view}}"), nil)
	assert.Equal(t,
		[]string{`create, patch clusterroles.rbac.authorization.k8s.io named "c" cluster-wide`, `create, patch servicemonitors.monitoring.coreos.com named "m" in namespace default`},
		a.missing(a.parse("{RBAC, kind: ClusterRole, metadata: {name: c, namespace: NS}}\n{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: m, namespace: default}}"), nil))
}

func TestHoldingTheRulesOfAnUnreadableRoleIsEnoughToBindIt(t *testing.T) {
	a := newAccount(t, "foreign")
	a.grant("create, patch clusterrolebindings.rbac.authorization.k8s.io cluster-wide",
		"create tokenreviews.authentication.k8s.io cluster-wide", "create subjectaccessreviews.authorization.k8s.io cluster-wide")
	a.requireEnough(a.parse(`{RBAC, kind: ClusterRoleBinding, metadata: {name: foreign}, roleRef: {kind: ClusterRole, name: "system:auth-delegator"}}`), nil)
}

func TestRightsThatCannotBeListedAreAskedFor(t *testing.T) {
	a := newAccount(t, "unlisted")
	a.unlisted = true
	apply := a.parse(roleAndBinding)
	a.grant("* *.* in namespace unlisted")
	a.requireEnough(apply, apply)
	assert.Equal(t, []string{`delete nodes named "n1" cluster-wide`}, a.missing(nil, a.parse("{apiVersion: v1, kind: Node, metadata: {name: n1}}")))
}

func TestGrantingWhatIsListedInstallsRealOperators(t *testing.T) {
	for _, operator := range []string{"ack-s3-controller", "cockroachdb", "kubernetes-imagepuller-operator"} {
		t.Run(operator, func(t *testing.T) {
			dirs, err := filepath.Glob(filepath.Join(realdata.Corpus(t, "bundles"), operator, "*"))
			require.NoError(t, err)
			b, err := bundle.Load(os.DirFS(dirs[0]))
			require.NoError(t, err)
			rendered, err := bundle.Render(b, bundle.Options{Namespace: operator})
			require.NoError(t, err)

			a := newAccount(t, operator)
			a.grant(a.missing(rendered, rendered)...)
			a.requireEnough(rendered, rendered)
		})
	}
}
