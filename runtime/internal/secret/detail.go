package secret

import (
	"errors"
	"strings"
)

// An error's text reaches callers, logs and alerts. What quotes a message goes
// behind its method Detail, which only dead letters and debug logs show.

type detailed interface {
	error
	Detail() string
}

type private struct{ text, detail string }

func (e *private) Error() string  { return e.text }
func (e *private) Detail() string { return e.detail }

// NewDetailed returns an error whose text holds no value, and whose detail says the same with values.
func NewDetailed(text, detail string) error { return &private{text, detail} }

// DetailOf returns the text of err, with the detail of an error inside it in place of that error's text.
func DetailOf(err error) string {
	if inner, ok := errors.AsType[detailed](err); ok {
		return strings.Replace(err.Error(), inner.Error(), inner.Detail(), 1)
	}
	return err.Error()
}
