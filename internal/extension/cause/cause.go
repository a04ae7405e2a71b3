// Package cause gives errors the types of status.causes, and knows what each type means: how it
// shows in the conditions, and what an admin can do about it. No code needs to read a message.
package cause

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// Error is an error of a known type.
type Error struct {
	Type v1.CauseType
	// Object is zero if the cause is about no one object.
	Object manifest.Ref
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf is [fmt.Errorf] with a type.
func Errorf(kind v1.CauseType, format string, args ...any) error {
	return About(manifest.Ref{}, kind, format, args...)
}

// About is [Errorf] for a cause that concerns one object.
func About(object manifest.Ref, kind v1.CauseType, format string, args ...any) error {
	return &Error{kind, object, fmt.Errorf(format, args...)}
}

// New returns a cause that is no error.
func New(kind v1.CauseType, format string, args ...any) v1.Cause {
	return v1.Cause{Type: kind, Message: fmt.Sprintf(format, args...)}
}

// Split takes joined errors apart, and returns each distinct one once, in order. One without a type is
// RequestFailed, unless it is for want of memory.
func Split(err error) []*Error {
	if err == nil {
		return nil
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var parts []*Error
		var texts []string
		for _, member := range joined.Unwrap() {
			texts = append(texts, member.Error())
			for _, part := range Split(member) {
				if !slices.ContainsFunc(parts, func(known *Error) bool { return known.Error() == part.Error() }) {
					parts = append(parts, part)
				}
			}
		}
		// An error that wraps several others may have words of its own.
		if strings.Join(texts, "\n") == err.Error() {
			return parts
		}
	}
	if typed, ok := errors.AsType[*Error](err); ok {
		return []*Error{{typed.Type, typed.Object, err}}
	}
	if errors.Is(err, budget.ErrTooLarge) {
		return []*Error{{Type: v1.CauseReleaseTooLarge, Err: err}}
	}
	return []*Error{{Type: v1.CauseRequestFailed, Err: err}}
}

// Cause returns the error as status lists it, without the next step.
func (e *Error) Cause() v1.Cause {
	listed := v1.Cause{Type: e.Type, Message: e.Error()}
	if e.Object != (manifest.Ref{}) {
		listed.Object = e.Object.String()
	}
	return listed
}

// Of returns the causes in an error.
func Of(err error) []v1.Cause {
	var causes []v1.Cause
	for _, part := range Split(err) {
		causes = append(causes, part.Cause())
	}
	return causes
}

// Is reports whether an error has a cause of this type.
func Is(err error, kind v1.CauseType) bool { return Has(Of(err), kind) }

// Objects returns what an error's causes of one type are about.
func Objects(err error, kind v1.CauseType) (objects []manifest.Ref) {
	for _, part := range Split(err) {
		if part.Type == kind {
			objects = append(objects, part.Object)
		}
	}
	return objects
}

// Has reports whether one of causes has this type.
func Has(causes []v1.Cause, kind v1.CauseType) bool {
	return slices.ContainsFunc(causes, func(c v1.Cause) bool { return c.Type == kind })
}

// Messages returns the message of each cause.
func Messages(causes []v1.Cause) []string {
	var messages []string
	for _, c := range causes {
		messages = append(messages, c.Message)
	}
	return messages
}
