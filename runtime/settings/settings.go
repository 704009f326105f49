// Package settings defines every key of a spec, once, as a documented field.
// The compiler decodes YAML into these structs, derives the JSON Schema and the
// key reference from them, and writes them back as literals in generated code.
//
// A zero field means that the key is not set, or that its variable is empty.
// Keys whose zero means something are pointers. A constructor that is given a
// struct calls its method WithDefaults once, which gen.go writes from the tags.
// That fills in the structs that it holds too, but not those that it points to.
// A destination's [Policy] must inherit before then.
//
// # Tags
//
// The tag "key" holds the key's name and any of these options:
//
//	required   the key must be set, and not empty
//	fixed      it chooses code, so it cannot come from the environment
//	wired      the compiler turns it into code, and leaves it out of literals
//	emptiable  an empty list counts as set, and does not mean the default
//
// The tag "default" is written as in a spec, with spaces between the items of a
// list. On a block, it has key=value pairs that replace the block's own defaults.
// The tag "atleast" names an earlier field to which a smaller default is raised.
// A default that depends on other keys is in the struct's method
// setDependentDefaults, and the key's comment describes it.
//
// The tags "enum", "min" and "max" limit its values. The tag "is" gives a
// format (name, token, credential, address, host, path, file, jsonpath, url followed by its
// schemes), what a name refers to (source, destination, store, table, model), or where a
// template's output lands (body, header, url, key). An embedded struct lends its keys.
package settings

//go:generate go run gen.go

import (
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Size is a byte count, such as 512, 8KiB or 10MB.
type Size int64

// Percent is a share, such as 50% or 0.5.
type Percent float64

// CEL is the text of a condition on msg.
type CEL string

// JQ is the text of a jq program.
type JQ string

// JSON is a value written in YAML, held as JSON text.
type JSON string

// A Map is a YAML mapping, in the order written.
type Map[T any] []Entry[T]

// An Entry is one name and value of a [Map].
type Entry[T any] struct {
	Name  string
	Value T
}

// A Template is text that may depend on the message. In a relay, Func is its
// compiled form, or nil if Text is all there is to it.
type Template struct {
	Text string
	Func message.Render
}

// IsSet reports whether there is a template.
func (t Template) IsSet() bool { return t.Text != "" || t.Func != nil }

// Append is the template as a [message.Render].
func (t Template) Append(dst []byte, m *message.Message) ([]byte, error) {
	if t.Func == nil {
		return append(dst, t.Text...), nil
	}
	return t.Func(dst, m)
}

// Render returns the text for m, which the caller may keep.
func (t Template) Render(m *message.Message) (string, error) {
	if t.Func == nil {
		return t.Text, nil
	}
	out, err := t.Func(nil, m)
	return value.View(out), err
}

// Body returns the rendered template, or m's own body if there is no template.
// The result is good for as long as that body.
func (t Template) Body(m *message.Message) ([]byte, error) {
	if !t.IsSet() {
		return m.Body(), nil
	}
	return m.Render(t.Append)
}

// A Driver is the keys that belong to one type of source or destination.
type Driver interface{ driver() }
