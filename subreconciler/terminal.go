package subreconciler

import (
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var errTerminal = reconcile.TerminalError(nil)

// isTerminal reports whether nothing in err is worth retrying. errors.Is alone would say so of
// joined errors as soon as one of them is terminal.
func isTerminal(err error) bool {
	if !errors.Is(err, errTerminal) {
		return false
	}
	switch err := err.(type) { //nolint:errorlint // This walks the tree itself.
	case interface{ Unwrap() []error }:
		return allTerminal(err.Unwrap())
	case interface{ Errors() []error }:
		return allTerminal(err.Errors())
	case interface{ Is(error) bool }:
		if err.Is(errTerminal) {
			return true
		}
	}
	return isTerminal(errors.Unwrap(err))
}

func allTerminal(errs []error) bool {
	return !slices.ContainsFunc(errs, func(err error) bool { return !isTerminal(err) })
}

// retryable makes sure that controller-runtime retries err, although a part of it may be terminal.
func retryable(err error) error {
	if errors.Is(err, errTerminal) {
		return partlyTerminalError{err}
	}
	return err
}

// partlyTerminalError shows errors.Is and errors.As everything in it but the terminal mark, and so
// must have no Unwrap method.
type partlyTerminalError struct{ err error }

func (e partlyTerminalError) Error() string      { return e.err.Error() }
func (e partlyTerminalError) As(target any) bool { return errors.As(e.err, target) }
func (e partlyTerminalError) Is(target error) bool {
	return !errors.Is(target, errTerminal) && errors.Is(e.err, target)
}
