package testbed

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/chandler-olm/chandler/api/v1"
)

// Patience is how long a test waits for a condition. It suits a machine that is very busy.
const Patience = 90 * time.Second

// Eventually waits until check finds no fault.
func (b *Bed) Eventually(check func(c *assert.CollectT)) {
	b.t.Helper()
	require.EventuallyWithT(b.t, check, Patience, b.PollInterval)
}

// Namespace makes sure that a namespace exists.
func (b *Bed) Namespace(name string) {
	b.t.Helper()
	require.NoError(b.t, client.IgnoreAlreadyExists(b.Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})))
}

// Edit changes an extension's spec.
type Edit func(*v1.ClusterExtensionSpec)

// Version sets the version or range.
func Version(version string) Edit {
	return func(spec *v1.ClusterExtensionSpec) { spec.Source.Catalog.Version = version }
}

// Image asks for one bundle image.
func Image(ref string) Edit {
	return func(spec *v1.ClusterExtensionSpec) {
		spec.Source = v1.SourceConfig{SourceType: v1.SourceTypeBundle, Bundle: &v1.BundleSource{Image: ref}}
	}
}

// Enforcement sets the level of CRD safety.
func Enforcement(level v1.CRDUpgradeSafetyEnforcement) Edit {
	return func(spec *v1.ClusterExtensionSpec) {
		spec.Install = &v1.ClusterExtensionInstallConfig{Preflight: &v1.PreflightConfig{CRDUpgradeSafety: &v1.CRDUpgradeSafetyPreflightConfig{Enforcement: level}}}
	}
}

// Provider sets who issues certificates.
func Provider(provider v1.CertificateProvider) Edit {
	return func(spec *v1.ClusterExtensionSpec) {
		spec.Install = &v1.ClusterExtensionInstallConfig{CertificateProvider: provider}
	}
}

// NewExtension returns an extension for the package of its name, in the namespace of its name.
func NewExtension(name string, edits ...Edit) *v1.ClusterExtension {
	extension := &v1.ClusterExtension{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.ClusterExtensionSpec{
		Namespace: name,
		Source:    v1.SourceConfig{SourceType: v1.SourceTypeCatalog, Catalog: &v1.CatalogFilter{PackageName: name}},
	}}
	for _, edit := range edits {
		edit(&extension.Spec)
	}
	return extension
}

// Ask creates a [NewExtension] and its namespace.
func (b *Bed) Ask(name string, edits ...Edit) {
	b.t.Helper()
	b.reserve(name)
	extension := NewExtension(name, edits...)
	b.Namespace(extension.Spec.Namespace)
	require.NoError(b.t, b.Create(context.Background(), extension))
}

// Install asks for a version, and waits until it is installed.
func (b *Bed) Install(name, version string, edits ...Edit) {
	b.t.Helper()
	b.Ask(name, append([]Edit{Version(version)}, edits...)...)
	b.Await(name, Settled(version))
}

// Extension reads an extension.
func (b *Bed) Extension(name string) *v1.ClusterExtension {
	b.t.Helper()
	extension := &v1.ClusterExtension{}
	require.NoError(b.t, b.Get(context.Background(), client.ObjectKey{Name: name}, extension))
	return extension
}

// Change edits an extension's spec.
func (b *Bed) Change(name string, edits ...Edit) {
	b.t.Helper()
	extension := b.Extension(name)
	patch := client.MergeFrom(extension.DeepCopy())
	for _, edit := range edits {
		edit(&extension.Spec)
	}
	require.NoError(b.t, b.Patch(context.Background(), extension, patch))
}

// Poke makes the controller reconcile an extension whose spec is unchanged.
func (b *Bed) Poke(name string) {
	b.t.Helper()
	b.Merge(NewExtension(name), `{"metadata":{"annotations":{"poked":%q}}}`, time.Now().Format(time.RFC3339Nano))
}

// Uninstall deletes an extension, and waits for it to go.
func (b *Bed) Uninstall(name string, options ...client.DeleteOption) {
	b.t.Helper()
	require.NoError(b.t, b.Delete(context.Background(), NewExtension(name), options...))
	b.AwaitGone(NewExtension(name))
}

// AwaitGone waits until an object does not exist.
func (b *Bed) AwaitGone(object client.Object) {
	b.t.Helper()
	b.Eventually(func(c *assert.CollectT) {
		if err := b.Get(context.Background(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			text, _ := yaml.Marshal(object)
			c.Errorf("%s is still there (%v):\n%s", object.GetName(), err, text[max(0, len(text)-3000):])
		}
	})
}

// Expectation checks an extension.
type Expectation func(t assert.TestingT, extension *v1.ClusterExtension)

// Await waits until the status of an extension's current generation meets all expectations at once.
func (b *Bed) Await(name string, expectations ...Expectation) *v1.ClusterExtension {
	b.t.Helper()
	var met *v1.ClusterExtension
	b.Eventually(func(c *assert.CollectT) {
		extension := &v1.ClusterExtension{}
		require.NoError(c, b.Get(context.Background(), client.ObjectKey{Name: name}, extension))
		require.Equal(c, extension.Generation, extension.Status.ObservedGeneration, "the observed generation of %s", name)
		for _, expect := range expectations {
			expect(c, extension)
		}
		met = extension
	})
	return met
}

// Condition expects a value such as "True/Succeeded", and a message that holds each of words.
func Condition(kind, value string, words ...string) Expectation {
	return func(t assert.TestingT, extension *v1.ClusterExtension) {
		found := meta.FindStatusCondition(extension.Status.Conditions, kind)
		if found == nil {
			t.Errorf("%s has no condition %s", extension.Name, kind)
			return
		}
		assert.Equal(t, value, fmt.Sprintf("%s/%s", found.Status, found.Reason), "%s of %s says: %s", kind, extension.Name, found.Message)
		for _, word := range words {
			assert.Contains(t, found.Message, word, kind)
		}
	}
}

// Progressing is [Condition] for that condition.
func Progressing(value string, words ...string) Expectation {
	return Condition(v1.TypeProgressing, value, words...)
}

// Installed expects status to say that a version is installed.
func Installed(version string) Expectation {
	return func(t assert.TestingT, extension *v1.ClusterExtension) {
		Condition(v1.TypeInstalled, "True/Succeeded")(t, extension)
		if assert.NotNil(t, extension.Status.Install, "status.install") {
			assert.Equal(t, version, extension.Status.Install.Bundle.Version, "the installed version")
		}
	}
}

// Target expects a version in status.resolved or, with "", none.
func Target(version string) Expectation {
	return func(t assert.TestingT, extension *v1.ClusterExtension) {
		assert.Equal(t, version, ptr.Deref(extension.Status.Resolved, v1.ResolvedBundle{}).Bundle.Version, "the target")
	}
}

// Planned expects a plan in status.
func Planned(t assert.TestingT, extension *v1.ClusterExtension) {
	assert.NotNil(t, extension.Status.Plan, "the plan of %s", extension.Name)
}

// Settled expects a version to be installed and wanted, with nothing more to say.
func Settled(version string) Expectation {
	return func(t assert.TestingT, extension *v1.ClusterExtension) {
		Installed(version)(t, extension)
		Target(version)(t, extension)
		Progressing("True/Succeeded")(t, extension)
		if progress := meta.FindStatusCondition(extension.Status.Conditions, v1.TypeProgressing); progress != nil {
			assert.Equal(t, "Desired state reached", progress.Message)
		}
	}
}

// AwaitEvent waits for an Event about an extension whose note holds each of words.
func (b *Bed) AwaitEvent(name, reason string, words ...string) {
	b.t.Helper()
	b.Eventually(func(c *assert.CollectT) {
		var events eventsv1.EventList
		require.NoError(c, b.List(context.Background(), &events, client.MatchingFields{"regarding.name": name, "reason": reason}))
		var notes []string
		for _, event := range events.Items {
			notes = append(notes, event.Note)
		}
		require.NotEmpty(c, notes, "Events with the reason %s", reason)
		for _, word := range words {
			assert.Contains(c, strings.Join(notes, "\n"), word)
		}
	})
}

// Guard watches every version of an installed extension from now on. The function that it returns ends
// the watch, and fails the test if any version said that nothing is installed.
func (b *Bed) Guard(name string) (check func()) {
	b.t.Helper()
	watcher, err := client.NewWithWatch(b.Config, client.Options{Scheme: b.Scheme(), Mapper: b.RESTMapper()})
	require.NoError(b.t, err)
	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: b.Extension(name).ResourceVersion}}
	versions, err := watcher.Watch(context.Background(), &v1.ClusterExtensionList{}, client.MatchingFields{"metadata.name": name}, from)
	require.NoError(b.t, err)

	lost := make(chan []v1.ClusterExtensionStatus, 1)
	go func() {
		var statuses []v1.ClusterExtensionStatus
		for event := range versions.ResultChan() {
			extension, ok := event.Object.(*v1.ClusterExtension)
			if ok && (extension.Status.Install == nil || !meta.IsStatusConditionTrue(extension.Status.Conditions, v1.TypeInstalled)) {
				statuses = append(statuses, extension.Status)
			}
		}
		lost <- statuses
	}()
	return func() {
		b.t.Helper()
		versions.Stop()
		assert.Empty(b.t, <-lost, "%s lost its install", name)
	}
}

// AwaitServing waits until catalogs, which are named by digest, serve what their specs ask for.
func (b *Bed) AwaitServing(names ...string) {
	b.t.Helper()
	b.Eventually(func(c *assert.CollectT) {
		for _, name := range names {
			catalog := Read(b, &v1.ClusterCatalog{ObjectMeta: metav1.ObjectMeta{Name: name}})
			require.True(c, meta.IsStatusConditionTrue(catalog.Status.Conditions, v1.TypeServing))
			require.Equal(c, catalog.Spec.Source.Image.Ref, catalog.Status.ResolvedSource.Image.Ref)
		}
	})
}
