// Package transform holds the steps that filter and reshape a message.
//
// A step that fails leaves the message as it was, and none changes a body in
// place. Steps are safe for concurrent use on different messages. What follows
// a drop or an error is for the relay to decide. Steps that need a library
// live in packages of their own.
//
// The text of an error quotes no value of the message. Its method Detail may.
package transform

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Step is one entry of a list of transforms.
type Step struct {
	// Apply edits m.
	Apply func(ctx context.Context, m *message.Message) error
	// Split, if set, stands in place of Apply. The steps that follow get each part.
	Split Split
	// Waits marks a step that does I/O.
	Waits bool
	// Attach, if set, lends the step its route's or destination's host, before any Apply.
	Attach func(*host.Host)
	// Hide, if set, blanks in m what the step keeps private, and never fails. It is
	// for a copy of a message that is to be shown, whether or not Apply has seen it.
	Hide func(m *message.Message)
}

// ErrDrop is returned, unwrapped, by a step that drops the message.
var ErrDrop = errors.New("dropped by a transform")

// A FilterError says that a filter could not be evaluated.
type FilterError struct{ Err error }

func (e *FilterError) Error() string { return "filter: " + e.Err.Error() }
func (e *FilterError) Unwrap() error { return e.Err }

// Detail is the error with the values that it concerns.
func (e *FilterError) Detail() string { return "filter: " + secret.DetailOf(e.Err) }

// An InvalidError says that a body does not match its schema.
type InvalidError struct {
	Problems string   // these quote no value of the body
	Found    string   // Problems with the body's numbers, if it differs
	To       []string // the destinations of on_invalid, if any
}

func (e *InvalidError) Error() string { return "schema: " + e.Problems }

// Detail is the error with the values that it concerns.
func (e *InvalidError) Detail() string { return "schema: " + cmp.Or(e.Found, e.Problems) }

// Filter drops the messages for which keep is false.
func Filter(keep message.Condition) Step {
	return Step{Apply: func(_ context.Context, m *message.Message) error {
		switch ok, err := keep(m); {
		case err != nil:
			return &FilterError{err}
		case !ok:
			return ErrDrop
		}
		return nil
	}}
}

// JQ makes the output of program the body, and drops a message that
// gives none. A string loses its quotes if contentType is set and is not a
// JSON type. The default is application/json.
func JQ(program message.Render, contentType string) Step {
	if contentType == "" {
		contentType = message.TypeJSON
	}
	unquote := !strings.Contains(strings.ToLower(contentType), "json")
	return rewrite("jq", contentType, func(dst []byte, m *message.Message) ([]byte, error) {
		out, err := program(dst, m)
		switch start := len(dst); {
		case err != nil:
			return out, err
		case len(out) == start:
			return out, ErrDrop
		case unquote && out[start] == '"':
			s, _ := value.Parse(value.View(out[start:]))
			both := s.AppendText(out)
			return append(both[:start], both[len(out):]...), nil
		}
		return out, nil
	})
}

// Template makes the output of render the body. An empty contentType leaves
// the type as it is.
func Template(render message.Render, contentType string) Step {
	return rewrite("template", contentType, render)
}

// Go calls a function of the user's, which stands at a place in the spec.
func Go(place string, call func(context.Context, *message.Message) error) Step {
	return Step{Apply: func(ctx context.Context, m *message.Message) error {
		if err := call(ctx, m); err != nil {
			return failed("go", message.Locate(place, err))
		}
		return nil
	}}
}

// ContentType relabels the body.
func ContentType(contentType string) Step {
	return Step{Apply: func(_ context.Context, m *message.Message) error {
		relabel(m, contentType)
		return nil
	}}
}

// rewrite returns a step that replaces the body, and whose errors start with name.
func rewrite(name, contentType string, render message.Render) Step {
	return Step{Apply: func(_ context.Context, m *message.Message) error {
		body, err := m.Render(render)
		if err != nil {
			return failed(name, err)
		}
		if contentType != "" {
			relabel(m, contentType) // first, so that the old body is not sniffed
		}
		m.SetBody(body)
		return nil
	}}
}

func relabel(m *message.Message, contentType string) {
	m.SetContentType(contentType)
	m.SetHeader("Content-Type", contentType)
}

func failed(step string, err error) error {
	if errors.Is(err, ErrDrop) {
		return ErrDrop
	}
	return &stepError{step, err}
}

type stepError struct {
	step string
	err  error
}

func (e *stepError) Error() string  { return e.step + ": " + e.err.Error() }
func (e *stepError) Unwrap() error  { return e.err }
func (e *stepError) Detail() string { return e.step + ": " + secret.DetailOf(e.err) }
