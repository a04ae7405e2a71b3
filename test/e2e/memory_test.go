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
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	tb "github.com/chandler-olm/chandler/test/support/testbed"
)

// tightBed shares enough memory for a plain operator, and too little for a heavy one.
func tightBed(t *testing.T) *tb.Bed {
	bed := tb.New(t)
	bed.NewBudget = func() *budget.Budget { return budget.New(3<<20, 0) }
	return bed.Start()
}

const ballastBytes = 900_000

var ballast = fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: ballast}, data: {a: %s}}", strings.Repeat("a", ballastBytes))

// heavy is [hangsOnUpgrade] with a large ConfigMap.
func heavy(name string) []tb.Operator {
	operators := hangsOnUpgrade(name)
	for i := range operators {
		operators[i].Extra = append(operators[i].Extra, ballast)
	}
	return operators
}

// stallWrites holds up the writes of a ConfigMap, until they are cancelled or goOn is called.
func stallWrites(bed *tb.Bed, configMap string) (goOn func()) {
	released := make(chan struct{})
	bed.API.Set(func(call tb.Call) (*http.Response, error) {
		if call.Writes() && call.On("/configmaps/"+configMap) {
			select {
			case <-released:
			case <-call.Context().Done():
			}
		}
		return call.Send()
	})
	return func() { close(released) }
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
			stallWrites(bed, "hanging")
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

func TestAnUpgradeThatDoesNotFitBesideThoseThatServeChangesNothingAndSaysWhatToDo(t *testing.T) {
	const name = "crowded"
	bed, operators := tb.New(t), tb.Versions(name, "1.0.0", "1.1.0", "1.2.0")
	for i := range operators {
		operators[i].Extra = []string{ballast}
	}
	// The ballast counts five times in a new release, and three times in a record.
	bed.NewBudget = func() *budget.Budget { return budget.New(0, 21*ballastBytes/2) }
	bed.Start().Offer(operators...)
	bed.Install(name, "1.0.0")
	bed.RunPod(name)
	bed.Change(name, tb.Version("1.1.0"))
	bed.Await(name, tb.Installed("1.1.0"))
	require.Equal(t, []int{1}, bed.Serving(name, 2))

	bed.SetHalfUp(name)
	bed.Change(name, tb.Version("1.2.0"))
	bed.Await(name, tb.Installed("1.1.0"), tb.Progressing("False/Blocked", "beside the 2 whose pods serve", "strategy to Immediate"), tb.Cause(v1.CauseReleaseTooLarge, ""))
	assert.Len(t, bed.Records(t, name), 2)
	bed.AwaitRecreated(tb.Settings(name))

	bed.Change(name, upgrade(v1.UpgradeConfig{Strategy: v1.UpgradeStrategyImmediate}))
	bed.Await(name, tb.Settled("1.2.0"))
}

func TestACostlyCatalogWaitsForALargeRolloutAndASmallOneDoesNot(t *testing.T) {
	const name = "before-catalog"
	bed := tightBed(t)
	bed.Offer(heavy(name)...)
	bed.Install(name, "1.0.0")
	goOn := stallWrites(bed, "hanging")
	bed.Change(name, tb.Version("1.1.0"))
	bed.Await(name, tb.Cause(v1.CauseSlowWrite, "ConfigMap "+name+"/hanging"))

	bed.SetCatalog("costly", bed.PushCatalogText(`{"schema": "long", "text": "`+strings.Repeat("a", ballastBytes)+`"}`), nil)
	bed.SetCatalog("small", bed.PushCatalogText(`{"schema": "short"}`), nil)
	bed.AwaitServing("small")
	assert.Nil(t, tb.Read(bed, &v1.ClusterCatalog{ObjectMeta: metav1.ObjectMeta{Name: "costly"}}).Status.ResolvedSource)

	goOn()
	bed.AwaitServing("costly")
	bed.Await(name, tb.Settled("1.1.0"))
}

func TestARepairThatHangsKeepsOnlyTheMemoryOfItsObject(t *testing.T) {
	bed, shared := tb.New(t), budget.New(3<<20, 0)
	bed.NewBudget = func() *budget.Budget { return shared }
	bed.Start().Offer(heavy("hang-repair")...)
	bed.Install("hang-repair", "1.0.0")
	for object, keepsTurn := range map[string]bool{tb.Settings("hang-repair").Name: false, "ballast": true} {
		goOn := stallWrites(bed, object)
		require.NoError(t, bed.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "hang-repair", Name: object}}))
		bed.Await("hang-repair", tb.Cause(v1.CauseSlowWrite, "ConfigMap hang-repair/"+object))
		bed.AwaitQuiet()
		assert.Equal(t, keepsTurn, shared.HasTurn("hang-repair"), object)

		goOn()
		bed.Await("hang-repair", tb.Settled("1.0.0"))
		bed.Eventually(func(c *assert.CollectT) { assert.False(c, shared.HasTurn("hang-repair")) })
	}
}
