package transform

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

var errHeaderValue = errors.New("the value holds CR, LF or NUL")

// A HeaderValue is a header's name, in any case, and the template of its value.
type HeaderValue struct {
	Name  string
	Value message.Render
}

// Headers removes, then sets, then adds headers. Each list is applied in the
// order of its names, and each value sees the edits before it.
func Headers(remove []string, set, add []HeaderValue) Step {
	remove = slices.Clone(remove)
	for i, name := range remove {
		remove[i] = message.CanonicalName(name)
	}
	edits := append(inOrder(set), inOrder(add)...)
	return Step{Apply: func(_ context.Context, m *message.Message) error {
		before := m.Header
		for _, name := range remove {
			m.Header = m.Header.Without(name)
		}
		for i, edit := range edits {
			text, err := m.Render(edit.Value)
			if err == nil && bytes.ContainsAny(text, "\r\n\x00") {
				err = errHeaderValue
			}
			if err != nil {
				m.Header = before
				return failed("header "+edit.Name, err)
			}
			// The text is copied because a clone of m shares its header values.
			if i < len(set) {
				m.SetHeader(edit.Name, string(text))
			} else {
				m.Header = m.Header.Add(edit.Name, string(text))
			}
		}
		return nil
	}}
}

func inOrder(edits []HeaderValue) []HeaderValue {
	edits = slices.Clone(edits)
	for i := range edits {
		edits[i].Name = message.CanonicalName(edits[i].Name)
	}
	slices.SortStableFunc(edits, func(a, b HeaderValue) int { return strings.Compare(a.Name, b.Name) })
	return edits
}
