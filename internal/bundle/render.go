package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Options says where and how a bundle is installed.
type Options struct {
	Namespace string
	// Config is spec.config.inline as JSON, or nil.
	Config []byte
	// CertProvider defaults to CertBuiltin.
	CertProvider CertProvider
	// NoCondition gives the operator no OperatorCondition unless Config asks for one.
	NoCondition bool
	// Verbatim gives the objects exactly as OLM v1 lists them, even where they cannot be applied so.
	// Otherwise two objects of one name become one, each gets an apiVersion that clusters serve,
	// those with a Defect are left out, and an operator that uses an OperatorCondition gets one.
	Verbatim bool
}

// Render returns the objects that install b, sorted by kind and name. They share with b all that is below
// the keys of their metadata and spec, so nobody may change that. A fault in options.Config is a *ConfigError.
func Render(b *Bundle, options Options) ([]*unstructured.Unstructured, error) {
	r, err := newRenderer(b, options)
	if err != nil {
		return nil, err
	}
	for _, step := range []func() error{r.addPermissions, r.addManifests, r.addDeployments, r.addServices, r.addWebhooks, r.addAPIServices, r.addCondition} {
		if err := step(); err != nil || r.err != nil {
			return nil, cmp.Or(err, r.err)
		}
	}
	slices.SortStableFunc(r.items, func(a, b Manifest) int { return compareIdentity(a.Object, b.Object) })
	return joinDuplicates(r.items, options.Verbatim)
}

// Adjustments says, of objects that were rendered Verbatim, how they would otherwise differ.
func Adjustments(objects []*unstructured.Unstructured) []string {
	var lines []string
	for i, object := range objects {
		name := object.GetKind() + " " + object.GetName()
		if i > 0 && compareIdentity(objects[i-1], object) == 0 {
			lines = append(lines, name+" is listed twice, and is applied as one object")
		} else if current := currentAPIVersion(object); current != object.GetAPIVersion() {
			lines = append(lines, fmt.Sprintf("%s has the apiVersion %q, and is applied as %s", name, object.GetAPIVersion(), current))
		}
	}
	return slices.Compact(lines)
}

type renderer struct {
	Options
	bundle *Bundle
	config config
	// watched is empty when the operator watches all namespaces.
	watched string
	// condition is the name of the OperatorCondition, if there is one.
	condition string
	// items that were generated have no Source.
	items []Manifest
	// used counts the items, which can be far more than the files: each Deployment repeats the CSV's annotations.
	used usage
	err  error
}

func newRenderer(b *Bundle, options Options) (*renderer, error) {
	options.CertProvider = cmp.Or(options.CertProvider, CertBuiltin)
	if options.CertProvider != CertBuiltin && options.CertProvider != CertManager {
		return nil, fmt.Errorf("the certificate provider must be %s or %s, not %q", CertBuiltin, CertManager, options.CertProvider)
	}
	if len(validation.IsDNS1123Label(options.Namespace)) > 0 {
		return nil, fmt.Errorf("%q is not a valid name for a namespace", options.Namespace)
	}
	err := b.Validate()
	if err != nil {
		return nil, err
	}
	r := &renderer{Options: options, bundle: b}
	if r.config, err = parseConfig(options.Config); err != nil {
		return nil, err
	}
	r.chooseCondition()
	r.watched, err = b.watchedNamespace(options.Namespace, r.config.WatchNamespace)
	return r, err
}

func (r *renderer) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: r.Namespace}
}

func (r *renderer) generate(apiVersion, kind string, typed runtime.Object) {
	if r.err != nil {
		return
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		r.err = fmt.Errorf("encoding a %s: %w", kind, err)
		return
	}
	delete(fields, "status")
	r.addGenerated(apiVersion, kind, &unstructured.Unstructured{Object: fields})
}

func (r *renderer) addGenerated(apiVersion, kind string, object *unstructured.Unstructured) {
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	r.add(Manifest{Object: object})
}

func (r *renderer) add(item Manifest) {
	err := r.used.add(sizeOf(item.Object.Object))
	if len(r.items) == maxObjects {
		err = errTooManyObjects
	}
	if err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("rendering a %s: %w", item.Object.GetKind(), err))
		return
	}
	r.items = append(r.items, item)
}

func (r *renderer) addManifests() error {
	for _, manifest := range r.bundle.Manifests {
		manifest.Object = &unstructured.Unstructured{Object: copyTop(manifest.Object.Object, editedDepth)}
		if !r.Verbatim {
			if manifest.Defect != "" {
				continue
			}
			if err := modernize(manifest.Object); err != nil {
				return fmt.Errorf("%s: %w", manifest.Source, err)
			}
		}
		switch manifestKinds[manifest.Object.GetKind()].placement {
		case inInstallNamespace:
			manifest.Object.SetNamespace(r.Namespace)
		case inNoNamespace:
			manifest.Object.SetNamespace("")
		}
		r.add(manifest)
	}
	return nil
}

// editedDepth is how far down rendering changes a manifest: to the keys of its metadata and spec.
const editedDepth = 2

// copyTop copies maps to a depth, and shares all below.
func copyTop(fields map[string]any, depth int) map[string]any {
	copied := maps.Clone(fields)
	for key, value := range fields {
		if child, isMap := value.(map[string]any); isMap && depth > 1 {
			copied[key] = copyTop(child, depth-1)
		}
	}
	return copied
}
