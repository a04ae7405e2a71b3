// Package cost measures what extensions, catalogs and clients cost the controller's process and the API server.
package cost

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/dev/sandbox"
	"github.com/chandler-olm/chandler/test/support/realdata"
	tb "github.com/chandler-olm/chandler/test/support/testbed"
)

func TestMain(m *testing.M) { tb.Main(m, sandbox.Options{}) }

// BenchmarkExtensions installs extensions of eleven objects, beside the real v4.20 catalog, with the
// built binary as the controller. Run it with -benchtime=1x.
func BenchmarkExtensions(b *testing.B) {
	for _, count := range []int{50, 500, 2000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) { measure(b, count) })
	}
}

func measure(b *testing.B, count int) {
	bed := tb.New(b)
	operators := make([]tb.Operator, count)
	for i := range operators {
		operators[i] = tb.Operator{Name: fmt.Sprintf("cost-%d-%d", count, i), Version: "1.0.0", Fields: realisticFields()}
	}
	addRealCatalog(b, bed)
	bed.Offer(operators...)
	process := bed.StartProcess()
	bed.AwaitServing("large")
	bed.AwaitServing("main")

	// spend returns the requests and the controller's CPU milliseconds that work causes, until all is quiet.
	spend := func(work func()) (requests, cpu float64) {
		cost := bed.Spend(work)
		return float64(len(cost.Calls)), cost.CPUMilliseconds
	}
	each := float64(count)

	requests, cpu := spend(func() {
		for _, operator := range operators {
			bed.Install(operator.Name, "1.0.0")
			bed.SetAvailable(operator.Name, true)
			bed.Await(operator.Name, tb.Condition(v1.TypeReady, "True/Succeeded"))
		}
	})
	b.ReportMetric(requests/each, "requests/install")
	b.ReportMetric(cpu/each, "cpu-ms/install")
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB")

	requests, cpu = spend(func() {
		for _, operator := range operators {
			bed.Poke(operator.Name)
		}
	})
	b.ReportMetric(requests/each, "requests/idle-reconcile")
	b.ReportMetric(cpu/each, "cpu-ms/idle-reconcile")

	requests, cpu = spend(func() {
		bed.Offer(append(operators, tb.Operator{Name: fmt.Sprint("unrelated-", count), Version: "1.0.0"})...)
		bed.AwaitServing("main")
	})
	b.ReportMetric(requests, "requests/catalog-update")
	b.ReportMetric(cpu, "cpu-ms/catalog-update")
	b.ReportMetric(0, "ns/op")
}

// addRealCatalog adds the v4.20 catalog, as "large".
func addRealCatalog(b *testing.B, bed *tb.Bed) {
	ref, err := bed.Images.PushCatalog(b.Context(), bed.RegistryHost+"/large:v4.20", os.DirFS(filepath.Join(realdata.Corpus(b, "catalogs"), "v4.20")))
	require.NoError(b, err)
	bed.SetCatalog("large", ref, nil)
}

// realisticFields makes a CRD of about 20 KB. The corpus's median is 13 KB.
func realisticFields() (fields string) {
	for i := range 100 {
		fields += fmt.Sprintf("field%d: {type: string, description: %q}, ", i, strings.Repeat("What this field is for. ", 7))
	}
	return fields
}
