// Package subreconciler splits a controller's Reconcile function into small steps, each of which
// says "continue", "stop" or "come back later".
//
// A step returns (*reconcile.Result, error), and (nil, nil) means continue. There are two ways to
// put steps together:
//
//   - [Run] calls a list of [FnWithRequest] in order, and [Evaluate] turns the outcome into what
//     Reconcile returns. Each step reads and writes the object for itself. The vocabulary is that
//     of github.com/opdev/subreconciler.
//   - A [Pipeline] is a whole reconciler. It fetches the object once, keeps its finalizers, hands a
//     typed state from step to step, and writes status once, if it changed.
//
// ctrl.Result and ctrl.Request are aliases of the reconcile types used here, so either spelling works.
package subreconciler
