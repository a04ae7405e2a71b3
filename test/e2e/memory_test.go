package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/chandler-olm/chandler/api/v1"
	tb "github.com/chandler-olm/chandler/test/support/testbed"
)

// tightBed shares enough memory for a plain operator, and too little for a heavy one.
func tightBed(t *testing.T) *tb.Bed {
	bed := tb.New(t)
	bed.SharedMemory = 1 << 20
	return bed.Start()
}

// heavy is [hangsOnUpgrade] with a large ConfigMap.
func heavy(name string) []tb.Operator {
	operators := hangsOnUpgrade(name)
	for i := range operators {
		operators[i].Extra = append(operators[i].Extra, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: ballast}, data: {a: %s}}", strings.Repeat("a", 300_000)))
	}
	return operators
}

func TestLargeBundlesTakeTurnsAndAreAllInstalledAndRepaired(t *testing.T) {
	bed, names := tightBed(t), []string{"turn-a", "turn-b", "turn-c", "turn-d"}
	var operators []tb.Operator
	for _, name := range names {
		operators = append(operators, heavy(name)...)
	}
	bed.Offer(operators...)
	// A bundle is in memory from before the dry run of its ballast until after the write.
	var mu sync.Mutex
	var order []string
	bed.API.Set(func(call tb.Call) (*http.Response, error) {
		if call.Method == http.MethodPatch && call.On("/configmaps/ballast") {
			mu.Lock()
			order = append(order, call.URL.Path)
			mu.Unlock()
		}
		return call.Send()
	})
	for _, name := range names {
		bed.Ask(name, tb.Version("1.0.0"))
	}
	for _, name := range names {
		bed.Await(name, tb.Settled("1.0.0"))
	}
	bed.API.Set(nil)
	assert.Len(t, slices.Compact(order), len(names), "the requests of two have mixed")

	bed.Restart()
	for _, name := range names {
		bed.AwaitRepair(name, "1.0.0")
		bed.Change(name, tb.Version("1.1.0"))
	}
	for _, name := range names {
		bed.Await(name, tb.Settled("1.1.0"))
	}
}

func TestALargeRolloutThatHangsHoldsUpOnlyLargeOnesAndOnlyWhileItIsWanted(t *testing.T) {
	for name, giveUp := range map[string]func(t *testing.T, bed *tb.Bed, name string){
		"hang-turn-suspend": func(_ *testing.T, bed *tb.Bed, name string) {
			bed.Change(name, func(spec *v1.ClusterExtensionSpec) { spec.Suspend = true })
		},
		"hang-turn-gone": func(_ *testing.T, bed *tb.Bed, name string) { bed.Uninstall(name) },
		"hang-turn-delete": func(t *testing.T, bed *tb.Bed, name string) {
			// The finalizer keeps the uninstall from ending.
			widget := bed.Widget(name, "size: 1", "example.com/stay")
			t.Cleanup(func() { bed.Merge(widget, `{"metadata":{"finalizers":null}}`) })
			require.NoError(t, bed.Delete(t.Context(), bed.Extension(name)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			bed, large, small := tightBed(t), name+"-large", name+"-small"
			bed.Offer(slices.Concat(heavy(name), heavy(large), tb.Versions(small, "1.0.0"))...)
			bed.Install(name, "1.0.0")
			bed.API.Set(func(call tb.Call) (*http.Response, error) {
				if call.Writes() && call.On("/configmaps/hanging") {
					<-call.Context().Done()
				}
				return call.Send()
			})
			bed.Change(name, tb.Version("1.1.0"))
			bed.Await(name, tb.Cause(v1.CauseSlowWrite, "ConfigMap "+name+"/hanging"))

			bed.Ask(large, tb.Version("1.0.0"))
			bed.Install(small, "1.0.0")
			bed.AwaitRepair(small, "1.0.0")
			bed.Await(large, tb.Progressing("True/RollingOut"))
			assert.Empty(t, bed.Records(t, large))

			giveUp(t, bed, name)
			bed.Await(large, tb.Settled("1.0.0"))
		})
	}
}

func TestALargeRolloutThatCannotBeRecordedLetsOthersHaveATurn(t *testing.T) {
	bed := tightBed(t)
	bed.Offer(slices.Concat(heavy("unmarked"), heavy("unmarked-other"))...)
	bed.API.Set(func(call tb.Call) (*http.Response, error) {
		if call.Method == http.MethodPut && call.On(".unmarked.v1") {
			return call.Refuse(apierrors.NewBadRequest("no room"))
		}
		return call.Send()
	})
	bed.Ask("unmarked", tb.Version("1.0.0"))
	bed.Await("unmarked", tb.Progressing("True/Retrying", "no room"))
	bed.Install("unmarked-other", "1.0.0")

	bed.API.Set(nil)
	bed.Poke("unmarked")
	bed.Await("unmarked", tb.Settled("1.0.0"))
}

func TestAPlanThatAwaitsApprovalHoldsNoMemory(t *testing.T) {
	bed := tightBed(t)
	bed.Offer(slices.Concat(heavy("plan-held"), heavy("plan-other"))...)
	bed.Install("plan-held", "1.0.0")
	bed.Change("plan-held", tb.Version("1.1.0"), upgrade(v1.UpgradeConfig{Approval: v1.UpgradeApprovalManual}))
	bed.Await("plan-held", tb.Progressing("False/AwaitingApproval"), tb.Planned)
	bed.Install("plan-other", "1.0.0")
}
