package cost

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "github.com/chandler-olm/chandler/api/v1"
	tb "github.com/chandler-olm/chandler/test/support/testbed"
)

// The benchmarks of the densest input run with the memory limits of the manifests. Run them with -benchtime=1x.

// denseOperators returns versions of an operator that is just within the limits on values, maps and text.
func denseOperators(name string, versions ...string) []tb.Operator {
	operators := tb.Versions(name, versions...)
	for i, operator := range operators {
		// The API server knows no such field, so each object is copied once more, to leave that out.
		nested := strings.Repeat(`{"a":`, 99) + fmt.Sprintf("%q", operator.Version) + strings.Repeat("}", 99)
		maps := `"unknown":[` + strings.Repeat(nested+",", 600) + strings.Repeat("1,", 135_000) + "{}]"
		text := fmt.Sprintf(`"data":{"a":%q}`, strings.Repeat(operator.Version, 1_040_000/len(operator.Version)))
		for n := range 32 {
			fields := text
			if n < 2 {
				fields = maps
			}
			operators[i].Extra = append(operators[i].Extra, fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"dense-%d"},%s}`, n, fields))
		}
	}
	return operators
}

// BenchmarkDensestBundles takes four running operators through a plan, an upgrade that comes up only half-way,
// another beside both earlier releases while the densest catalogs load, a restart, and a repair, all at once.
func BenchmarkDensestBundles(b *testing.B) {
	b.Setenv("CHANDLER_MEMORY_LIMIT", "1Gi")
	bed, names := tb.New(b), []string{"dense-a", "dense-b", "dense-c", "dense-d"}
	var operators []tb.Operator
	for _, name := range names {
		operators = append(operators, denseOperators(name, "1.0.0", "1.1.0", "1.2.0")...)
	}
	bed.Offer(operators...)
	process := bed.StartProcess()
	awaitAll := func(expectations ...tb.Expectation) {
		for _, name := range names {
			bed.Await(name, expectations...)
		}
	}
	changeAll := func(version string, approval v1.UpgradeApproval) {
		for _, name := range names {
			bed.Change(name, tb.Version(version), func(spec *v1.ClusterExtensionSpec) { spec.Upgrade.Approval = approval })
		}
	}

	for _, name := range names {
		bed.Ask(name, tb.Version("1.0.0"))
	}
	awaitAll(tb.Settled("1.0.0"))
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB/installs")

	for _, name := range names {
		bed.RunPod(name)
	}
	changeAll("1.1.0", v1.UpgradeApprovalManual)
	awaitAll(tb.Planned)
	changeAll("1.1.0", v1.UpgradeApprovalAutomatic)
	awaitAll(tb.Installed("1.1.0"))
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB/beside-one")

	for _, name := range names {
		bed.SetHalfUp(name)
	}
	catalogs := addDenseCatalogs(b, bed)
	changeAll("1.2.0", v1.UpgradeApprovalAutomatic)
	awaitAll(tb.Installed("1.2.0"))
	for _, name := range names {
		require.Equal(b, []int{1, 2}, bed.Serving(name, 3))
	}
	bed.AwaitServing(catalogs...)
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB/beside-two")

	bed.Stop()
	process = bed.StartProcess()
	for _, name := range names {
		bed.AwaitRecreated(tb.Settings(name))
	}
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB/restart")
	b.ReportMetric(0, "ns/op")
}
