package bundle_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chandler-olm/chandler/internal/bundle"
)

func list(item string, count int) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }

func sample(name, spec string) string {
	return fmt.Sprintf(`{"apiVersion": "console.openshift.io/v1", "kind": "ConsoleLink", "metadata": {"name": %q}, "spec": %s}`, name, spec)
}

func TestADenseFileIsRefusedBeforeItIsBuilt(t *testing.T) {
	dense := sample("a", list("1", 1<<20))
	for name, content := range map[string]string{
		"manifests/a.yaml": "---\n" + dense, "manifests/a.json": dense, "manifests/a": dense, "manifests/flow.yaml": "{a: " + dense + "}",
		annotationsFile: dense, "metadata/properties.yaml": dense, "metadata/dependencies.yaml": dense, "metadata/other.yaml": dense,
	} {
		var before, after runtime.MemStats
		files := kiln(map[string]string{name: content})
		runtime.ReadMemStats(&before)
		_, err := bundle.Load(files)
		runtime.ReadMemStats(&after)
		assert.ErrorContains(t, err, name+": it is too dense")
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(10*len(content)), name)
	}
	_, err := bundle.ReadConfig([]byte(dense))
	assert.ErrorContains(t, err, "invalid configuration: it is too dense")
}

func TestWhatIsSmallInEachPartIsRefusedForItsSum(t *testing.T) {
	several := func(count int, spec string) map[string]string {
		files := map[string]string{}
		for n := range count {
			files[fmt.Sprintf("manifests/%d.yaml", n)] = "---\n" + sample(fmt.Sprint("s", n), spec)
		}
		return files
	}
	const deployments, containers = "      deployments:\n", "                containers:\n"
	aliased := "[&a " + list("1", 1000) + ", " + list("*a", 150) + "]"
	for _, c := range []struct {
		files        map[string]string
		config, want string
	}{
		{several(2, list("x", 150_000)), "", ""},
		{several(3, list("x", 150_000)), "", "manifests/2.yaml: the bundle is too large: it has more than the limit of 400000 values"},
		{several(1, "{? "+strings.Repeat("k", 10_000)+": "+list("x", 11_000)+"}"), "", "the paths of its values"},
		{several(1, "[{name: "+strings.Repeat("n", 10_000)+", a: "+list("x", 11_000)+"}]"), "", "the paths of its values"},
		{several(2, list("{}", 61_000)), "", "the limit of 120000 maps"},
		{several(1, strings.Repeat("a<", 5<<20)), "", "manifests/0.yaml: the bundle is too large: it has more than the limit of 32 MiB"},
		{map[string]string{"metadata/properties.yaml": "[{type: a, value: a" + strings.Repeat("<", 6<<20) + "}]"}, "", "properties.yaml: the bundle is too large"},
		{several(3, aliased), "", "the limit of 400000 values"},
		{map[string]string{"manifests/a.yaml": strings.Repeat("---\n"+sample("a", aliased)+"\n", 2)}, "", "aliases expand too far"},
		{map[string]string{"manifests/a.yaml": strings.Repeat("\n", 33<<20)}, "", "the limit of 32 MiB"},
		{map[string]string{"manifests/a.json": list(sample("a", "1"), 5001)}, "", "the limit of 5000 objects"},
		{map[string]string{annotationsFile: strings.Replace(annotations, "stable", strings.Repeat("a,", 1000), 1)}, "", "the limit of 1000 channels"},
		{withCSV(csv, containers, containers+strings.Repeat("                  - {}\n", 50_000)), "", "containers: it is too dense"},
		{withCSV(csv, "Töpfer", strings.Repeat("x", 1<<20), deployments, deployments+strings.Repeat("        - name: a\n", 40)), "", "rendering a Deployment: the bundle is too large"},
		{withCSV(csv, containers, containers+strings.Repeat("                  - {}\n", 1000)), `{"deploymentConfig": {"env": ` + list(`{"name": "A"}`, 1000) + "}}", "too large for the 1001 containers"},
	} {
		if _, err := render(c.files, bundle.Options{Config: []byte(c.config)}); c.want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}

func TestAGroupThatManyVersionsRepeatIsCountedForEach(t *testing.T) {
	var versions []byte
	for i := range 100 {
		versions = fmt.Appendf(versions, "{name: v%d},", i)
	}
	b, err := bundle.Load(kiln(map[string]string{"manifests/wide.yaml": fmt.Sprintf(
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: wide}, spec: {group: %s, versions: [%s]}}", strings.Repeat("g", 1<<20), versions)}))
	require.NoError(t, err)
	_, err = b.Offer("registry.example/kiln:1")
	assert.ErrorContains(t, err, "the property olm.gvk: the bundle is too large")
}
