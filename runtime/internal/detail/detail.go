// Package detail keeps the values of a message out of the text of an error.
//
// An error's text reaches callers, logs and alerts. What quotes a message goes
// behind its method Detail, which only dead letters and debug logs show.
package detail

import (
	"errors"
	"strings"
)

type detailed interface {
	error
	Detail() string
}

type private struct{ text, detail string }

func (e *private) Error() string  { return e.text }
func (e *private) Detail() string { return e.detail }

// New returns an error whose text holds no value, and whose detail says the same with values.
func New(text, detail string) error { return &private{text, detail} }

// Of returns the text of err, with the detail of an error inside it in place of that error's text.
func Of(err error) string {
	if inner, ok := errors.AsType[detailed](err); ok {
		return strings.Replace(err.Error(), inner.Error(), inner.Detail(), 1)
	}
	return err.Error()
}
