package subreconciler_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/chandler-olm/chandler/subreconciler"
)

var (
	errBoom     = errors.New("boom")
	errHopeless = reconcile.TerminalError(errors.New("hopeless"))
)

// terminal is controller-runtime's own test.
func terminal(err error) bool { return errors.Is(err, reconcile.TerminalError(nil)) }

type returned struct {
	result *ctrl.Result
	err    error
}

func both(result *ctrl.Result, err error) returned { return returned{result, err} }

func TestEveryResultIsReadTheSameWayByAllHelpers(t *testing.T) {
	const soon = 100 * time.Millisecond
	for name, c := range map[string]struct {
		returned
		goesOn, requeues bool
		wantDelay        time.Duration
		wantErr          error
	}{
		"continue":             {returned: both(subreconciler.ContinueReconciling()), goesOn: true},
		"halt":                 {returned: both(subreconciler.DoNotRequeue())},
		"requeue":              {returned: both(subreconciler.Requeue()), requeues: true, wantDelay: soon},
		"delay":                {returned: both(subreconciler.RequeueWithDelay(time.Hour)), requeues: true, wantDelay: time.Hour},
		"delay that ran out":   {returned: both(subreconciler.RequeueWithDelay(-time.Hour)), requeues: true, wantDelay: soon},
		"error":                {returned: both(subreconciler.RequeueWithError(errBoom)), requeues: true, wantErr: errBoom},
		"error without result": {returned: both(nil, errBoom), requeues: true, wantErr: errBoom},
		"nil error":            {returned: both(subreconciler.RequeueWithError(nil))},
		"delay and error":      {returned: both(subreconciler.RequeueWithDelayAndError(time.Hour, errBoom)), requeues: true, wantDelay: time.Hour},
		"terminal":             {returned: both(subreconciler.RequeueWithError(errHopeless)), wantErr: errHopeless},
		"delay and terminal":   {returned: both(subreconciler.RequeueWithDelayAndError(time.Hour, errHopeless)), wantErr: errHopeless},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.goesOn, subreconciler.ShouldContinue(c.result, c.err))
			assert.Equal(t, !c.goesOn, subreconciler.ShouldHaltOrRequeue(c.result, c.err))
			assert.Equal(t, c.requeues, subreconciler.ShouldRequeue(c.result, c.err))
			result, err := subreconciler.Evaluate(c.result, c.err)
			assert.Equal(t, ctrl.Result{RequeueAfter: c.wantDelay}, result)
			assert.Equal(t, c.wantErr, err)
		})
	}
}

func TestTheDeprecatedRequeueFieldIsUnderstood(t *testing.T) {
	old := &ctrl.Result{Requeue: true}
	assert.True(t, subreconciler.ShouldRequeue(old, nil))
	result, err := subreconciler.Evaluate(old, errBoom)
	assert.Zero(t, result)
	assert.Equal(t, errBoom, err)
}

func TestJoinedErrorsAreTerminalOnlyIfAllAre(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		want bool
	}{
		"wrapped":           {fmt.Errorf("a: %w", errHopeless), true},
		"all":               {errors.Join(errHopeless, errHopeless), true},
		"around a join":     {reconcile.TerminalError(errors.Join(errBoom, errBoom)), true},
		"some":              {errors.Join(errHopeless, errBoom), false},
		"some, wrapped":     {fmt.Errorf("a: %w", errors.Join(errBoom, errHopeless)), false},
		"some, aggregated":  {utilerrors.NewAggregate([]error{errHopeless, errBoom}), false},
		"all, aggregated":   {utilerrors.NewAggregate([]error{errHopeless}), true},
		"nil terminal mark": {reconcile.TerminalError(nil), true},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, !c.want, subreconciler.ShouldRequeue(nil, c.err))
			_, err := subreconciler.Evaluate(nil, c.err)
			assert.Equal(t, c.want, terminal(err))
			assert.EqualError(t, err, c.err.Error())
		})
	}
}

func TestAPartlyTerminalErrorStillShowsItsCauses(t *testing.T) {
	_, err := subreconciler.Evaluate(nil, errors.Join(reconcile.TerminalError(&fs.PathError{Path: "p", Err: fs.ErrNotExist}), errBoom))
	require.ErrorIs(t, err, errBoom)
	require.ErrorIs(t, err, fs.ErrNotExist)
	var pathErr *fs.PathError
	require.ErrorAs(t, err, &pathErr)
	assert.Equal(t, "p", pathErr.Path)
}

func TestFetchContinuesHaltsOrRetries(t *testing.T) {
	f := newFixture(t)
	var m memcached
	assert.True(t, subreconciler.ShouldContinue(subreconciler.Fetch(t.Context(), user, f.req, &m)))
	assert.Equal(t, f.req.Name, m.Name)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := subreconciler.Fetch(cancelled, user, f.req, &m)
	require.ErrorIs(t, err, context.Canceled)

	f.delete()
	assert.Equal(t, both(subreconciler.DoNotRequeue()), both(subreconciler.Fetch(t.Context(), user, f.req, &m)))
}
