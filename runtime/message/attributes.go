package message

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Attributes are facts about a message, by distinct names in no order. Dots
// belong to the name. Messages share attributes, so nothing changes them in place.
type Attributes []value.Member

// Get returns the attribute with the name.
func (a Attributes) Get(name string) (value.Value, bool) {
	for _, m := range a {
		if m.Key == name {
			return m.Value, true
		}
	}
	return value.Null, false
}

// Value returns a as an object.
func (a Attributes) Value() value.Value { return value.Object(slices.Clone(a)) }

func (a Attributes) appendWith(dst Attributes, name string, v value.Value) Attributes {
	for _, m := range a {
		if m.Key != name {
			dst = append(dst, m)
		}
	}
	return append(dst, value.Member{Key: name, Value: v})
}
