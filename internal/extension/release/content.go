package release

import (
	"fmt"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	helm "helm.sh/helm/v4/pkg/release/v1"

	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// Content is what a record holds beyond its summary.
type Content struct {
	// Annotations are those of the bundle's ClusterServiceVersion.
	Annotations map[string]string
	Objects     []manifest.Object
}

// Draft is a release that is not yet recorded.
type Draft struct {
	Content
	Notes Notes
}

// chart builds the chart that OLM v1 would: each object is a file, and a template that prints the
// file, so that Helm never interprets an object's text.
func (c Content) chart() *chart.Chart {
	built := &chart.Chart{Metadata: &chart.Metadata{Annotations: c.Annotations}}
	for _, object := range c.Objects {
		name := fmt.Sprintf("object-%s.json", object.Digest[:16])
		built.Files = append(built.Files, &common.File{Name: name, Data: object.JSON})
		built.Templates = append(built.Templates, &common.File{Name: name, Data: fmt.Appendf(nil, "{{.Files.Get %q}}", name)})
	}
	return built
}

func contentOf(release *helm.Release) (Content, error) {
	objects, err := manifest.Parse(release.Manifest, manifest.Owner{Name: release.Name, Namespace: release.Namespace})
	if err != nil {
		return Content{}, err
	}
	content := Content{Objects: objects}
	if release.Chart != nil && release.Chart.Metadata != nil {
		content.Annotations = release.Chart.Metadata.Annotations
	}
	return content, nil
}
