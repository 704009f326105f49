// Package tmpl is what translated templates call.
//
// Values are those of package value, with null standing for a missing value
// too. Strings that it returns may be views of the body. Its errors never
// quote a value, which might be such a view or a secret.
package tmpl

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Root returns .json: the body, or {} if that is empty, null or not JSON.
func Root(doc *value.Doc) value.Value {
	if root := doc.Root(); root.Kind() != value.KindNull {
		return root
	}
	return value.Object(nil)
}

// At returns a chain of fields of .json.
func At(doc *value.Doc, path value.Path) (value.Value, error) {
	v, rest := doc.Nearest(path)
	switch {
	case len(rest) == 0:
		return v, nil
	case v.Kind() == value.KindObject, doc.Root().Kind() == value.KindNull:
		return value.Null, doc.Fault(nil)
	}
	return value.Null, noField(v, rest[0])
}

// IndexAt is [At] for the function index, where only the last key may be missing.
func IndexAt(doc *value.Doc, path value.Path) (value.Value, error) {
	if _, rest := doc.Nearest(path); len(rest) > 1 {
		return value.Null, errors.New("index: there is no object to hold " + strconv.Quote(rest[len(rest)-1]))
	}
	return At(doc, path)
}

// Field follows a chain of fields from v. Any field of a missing v is missing.
func Field(v value.Value, keys ...string) (value.Value, error) {
	if v.Kind() == value.KindNull {
		return v, nil
	}
	return ItemField(v, keys...)
}

// ItemField is [Field] for an item of a range, which may be null but is never missing.
func ItemField(v value.Value, keys ...string) (value.Value, error) {
	for _, key := range keys {
		if v.Kind() != value.KindObject {
			return value.Null, noField(v, key)
		}
		var ok bool
		if v, ok = v.Get(key); !ok {
			break
		}
	}
	return v, nil
}

func noField(v value.Value, key string) error {
	return errors.New("cannot read field " + strconv.Quote(key) + " of " + describe(v))
}

func describe(v value.Value) string {
	return [...]string{"a null or missing value", "a boolean", "a number", "a string", "an array", "an object"}[v.Kind()]
}

// Header returns the first value of the header with a canonical name.
func Header(m *message.Message, name string) value.Value {
	if text, ok := m.Header.Lookup(name); ok {
		return value.String(text)
	}
	return value.Null
}

// HeaderIn returns the member of headers that has the name, in any case.
func HeaderIn(headers value.Value, name string) value.Value {
	for key, v := range headers.All() {
		if strings.EqualFold(key, name) {
			return v
		}
	}
	return value.Null
}

// Attribute returns the attribute with the name.
func Attribute(m *message.Message, name string) value.Value {
	v, _ := m.Attributes.Get(name)
	return v
}

// Row returns .row, which is null outside an attempt.
func Row(m *message.Message) value.Value {
	if m.Row == nil {
		return value.Null
	}
	return *m.Row
}

// Envelope returns all that a template sees of m, whose scanned body is doc,
// with receivedAt written in timeLayout.
func Envelope(m *message.Message, doc *value.Doc, timeLayout string) value.Value {
	return value.Object([]value.Member{
		{Key: "attributes", Value: m.Attributes.Value()},
		{Key: "bodyText", Value: value.String(m.BodyText())},
		{Key: "contentType", Value: value.String(m.ContentType())},
		{Key: "headers", Value: m.Header.Value()},
		{Key: "id", Value: value.String(m.ID())},
		{Key: "json", Value: Root(doc)},
		{Key: "protocol", Value: value.String(m.Protocol)},
		{Key: "receivedAt", Value: value.String(m.ReceivedAt.Format(timeLayout))},
		{Key: "source", Value: value.String(m.Source)},
		{Key: "subject", Value: value.String(m.Subject)},
	})
}

// In returns err as the failure of an action that reads the fields.
func In(fields string, err error) error { return fmt.Errorf("%s: %w", fields, err) }

// Part renders a stretch of a long template. It keeps Go from compiling that as part of its caller.
//
//go:noinline
func Part(dst []byte, stretch func([]byte) ([]byte, error)) ([]byte, error) { return stretch(dst) }
