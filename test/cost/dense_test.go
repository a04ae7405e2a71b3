package cost

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	v1 "github.com/chandler-olm/chandler/api/v1"
	tb "github.com/chandler-olm/chandler/test/support/testbed"
)

// BenchmarkDensestBundles takes eight bundles that are just within the limits through an install, a plan, an upgrade
// and a restart, all at once, with the memory limit of the manifests. Run it with -benchtime=1x.
func BenchmarkDensestBundles(b *testing.B) {
	for _, kind := range []struct {
		name    string
		objects int
		fields  func(version string) string
	}{
		// The API server knows no such field, so each object is copied once more, to leave that out.
		{"maps", 2, func(version string) string {
			nested := strings.Repeat(`{"a":`, 99) + fmt.Sprintf("%q", version) + strings.Repeat("}", 99)
			return `"unknown":[` + strings.Repeat(nested+",", 1980) + "{}]"
		}},
		{"text", 31, func(version string) string {
			return fmt.Sprintf(`"data":{"a":%q}`, strings.Repeat(version, 1_040_000/len(version)))
		}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			var names []string
			var operators []tb.Operator
			for n := range 8 {
				names = append(names, fmt.Sprintf("dense-%s-%d", kind.name, n))
				for _, operator := range tb.Versions(names[n], "1.0.0", "1.1.0") {
					for i := range kind.objects {
						operator.Extra = append(operator.Extra, fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"dense-%d"},%s}`, i, kind.fields(operator.Version)))
					}
					operators = append(operators, operator)
				}
			}
			measureDense(b, names, operators)
		})
	}
}

func measureDense(b *testing.B, names []string, operators []tb.Operator) {
	b.Setenv("CHANDLER_MEMORY_LIMIT", "1Gi")
	bed := tb.New(b)
	bed.Offer(operators...)
	process := bed.StartProcess()
	awaitAll := func(expectations ...tb.Expectation) {
		for _, name := range names {
			bed.Await(name, expectations...)
		}
	}
	changeAll := func(approval v1.UpgradeApproval) {
		for _, name := range names {
			bed.Change(name, tb.Version("1.1.0"), func(spec *v1.ClusterExtensionSpec) { spec.Upgrade.Approval = approval })
		}
	}

	for _, name := range names {
		bed.Ask(name, tb.Version("1.0.0"))
	}
	awaitAll(tb.Settled("1.0.0"))
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB/installs")

	changeAll(v1.UpgradeApprovalManual)
	awaitAll(tb.Planned)
	changeAll(v1.UpgradeApprovalAutomatic)
	awaitAll(tb.Settled("1.1.0"))
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB/upgrades")

	bed.Stop()
	process = bed.StartProcess()
	for _, name := range names {
		bed.AwaitRepair(name, "1.1.0")
	}
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB/restart")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkDensestCatalogs loads three catalogs at once whose documents are just within the limits, with the memory
// limit of the manifests. Run it with -benchtime=1x.
func BenchmarkDensestCatalogs(b *testing.B) {
	b.Setenv("CHANDLER_MEMORY_LIMIT", "512Mi")
	bed := tb.New(b)
	var keys strings.Builder
	for i := range 249_000 {
		fmt.Fprintf(&keys, "k%d,", i)
	}
	names := []string{"first", "second", "third"}
	for _, name := range names {
		var text []byte
		for i := range 4 {
			text = fmt.Appendf(text, "---\nschema: %s\nname: n%d\ntext: %s\nkeys: {%s}\n", name, i, strings.Repeat("a", 28<<20), &keys)
		}
		ref, err := bed.Images.PushCatalog(b.Context(), bed.RegistryHost+"/dense:"+name, fstest.MapFS{"catalog.yaml": {Data: text}})
		require.NoError(b, err)
		bed.SetCatalog(name, ref, nil)
	}
	process := bed.StartProcess("--role=catalog")
	bed.AwaitServing(names...)
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}
