package prepare

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/extension/apply"
	"github.com/chandler-olm/chandler/internal/extension/crd"
	"github.com/chandler-olm/chandler/internal/extension/decide"
	"github.com/chandler-olm/chandler/internal/extension/diff"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/overlap"
	"github.com/chandler-olm/chandler/internal/extension/release"
)

func (p *preparation) adopts() bool {
	return p.change.Kind == decide.Install && p.Session.Adoption >= apply.AdoptUnclaimed
}

// adoptedServing finds out whether an install takes over pods that serve. No record says what those need, so
// the webhooks wait for the switch, and so does each existing object that could take something from them.
func (p *preparation) adoptedServing(ctx context.Context) (*release.Serving, error) {
	if !p.adopts() || overlap.Start(p.Extension).Phase == overlap.Switch {
		return nil, nil
	}
	if ready, err := p.Session.HasReadyPods(ctx, p.Draft.Objects); !ready {
		return nil, err
	}
	serving := &release.Serving{Adopted: true}
	for _, object := range p.Draft.Objects {
		waits := object.IsWebhook()
		if object.IsRole() || object.IsBinding() || object.Is(manifest.ServiceKind) || object.Is(manifest.APIServiceKind) || crd.ConverterOf(object.Content) != (crd.Converter{}) {
			existing, err := p.Session.Fetch(ctx, object.Ref)
			if err != nil {
				return nil, err
			}
			waits = existing != nil
		}
		if waits {
			serving.Waiting = append(serving.Waiting, object.Ref)
		}
	}
	return serving, nil
}

// Adoption is an object that an install takes over.
type Adoption struct {
	// Object's fields are those that change.
	diff.Object
	// Stay lists the fields of the earlier install that the release does not have, and so leaves as they are.
	Stay []string `json:"stay,omitempty"`
	// Live is the object as it is now.
	Live *unstructured.Unstructured `json:"-"`
}

// allocated are the fields in which any two objects differ.
var allocated = []string{"spec.clusterIP", "spec.clusterIPs", "metadata.annotations[\"deployment.kubernetes.io/revision\"]"}

// describeAdoption returns what an install takes over, and compares the release with that.
func (p *preparation) describeAdoption(ctx context.Context) (*Preview, error) {
	var adoptions []Adoption
	var before []*unstructured.Unstructured
	for _, object := range p.Draft.Objects {
		adopted, err := p.Session.PreviewAdoption(ctx, object)
		if err != nil {
			return nil, err
		}
		if adopted == nil {
			continue
		}
		// The live object is kept, and is about as large as the release's.
		if err := budget.Take(ctx, manifest.Footprint([]manifest.Object{object})); err != nil {
			return nil, err
		}
		adoption := Adoption{Live: adopted.Before, Object: diff.Object{
			Group: object.GVK().Group, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name, Fields: diff.Diff(adopted.Before, adopted.After),
		}}
		for _, field := range diff.Diff(adopted.Fresh, adopted.After) {
			if field.After != "" && !slices.Contains(allocated, field.Path) && !strings.HasSuffix(field.Path, ".nodePort") {
				adoption.Stay = append(adoption.Stay, field.Path)
			}
		}
		adoptions, before = append(adoptions, adoption), append(before, adopted.Before)
	}
	preview, err := p.compareWith(ctx, before)
	preview.Adopted, preview.Changed = adoptions, nil
	return preview, err
}
