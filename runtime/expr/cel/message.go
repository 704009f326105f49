package cel

import (
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Body is msg.json: the body, or {} if that is empty, invalid or null.
func Body(doc *value.Doc) Value {
	if root := doc.Root(); root.Kind() != value.KindNull {
		return Value{json: root}
	}
	return Value{json: value.Object(nil)}
}

// At is a chain of keys from msg.json.
func At(doc *value.Doc, path value.Path) Value {
	if v, ok := doc.At(path); ok {
		return Value{json: v}
	}
	if doc.Several() {
		return fail(value.ErrSeveral.Error())
	}
	_, keys := doc.Nearest(path)
	return missing(keys[0])
}

// HasAt is has() of a chain of keys from msg.json.
func HasAt(doc *value.Doc, path value.Path) Value {
	v, keys := doc.Nearest(path)
	switch {
	case len(keys) > 0 && doc.Several():
		return fail(value.ErrSeveral.Error())
	case len(keys) > 1:
		return missing(keys[0])
	case len(keys) == 1 && v.Kind() == value.KindArray:
		return mismatch("has", Value{json: v})
	}
	return Bool(len(keys) == 0)
}

// Headers is msg.headers.
func Headers(msg *message.Message) Value { return Value{json: msg.Header.Value()} }

// Header is msg.headers[name], for a name written in the expression.
func Header(msg *message.Message, name string) Value {
	if text, ok := msg.Header.Lookup(name); ok {
		return String(text)
	}
	return missing(name)
}

// HasHeader is name in msg.headers.
func HasHeader(msg *message.Message, name string) bool {
	_, ok := msg.Header.Lookup(name)
	return ok
}

// Query is msg.query.
func Query(msg *message.Message) Value { return Value{json: message.Query(msg)} }

// Attributes is msg.attributes.
func Attributes(msg *message.Message) Value { return Value{json: msg.Attributes.Value()} }

// Attribute is msg.attributes[name], for a name written in the expression.
func Attribute(msg *message.Message, name string) Value {
	if v, ok := msg.Attributes.Get(name); ok {
		return Value{json: v}
	}
	return missing(name)
}

// HasAttribute is name in msg.attributes.
func HasAttribute(msg *message.Message, name string) bool {
	_, ok := msg.Attributes.Get(name)
	return ok
}

// Envelope is msg as a whole. doc is its body.
func Envelope(msg *message.Message, doc *value.Doc) Value {
	return Map(
		String("attributes"), Attributes(msg),
		String("bodyText"), String(msg.BodyText()),
		String("contentType"), String(msg.ContentType()),
		String("headers"), Headers(msg),
		String("id"), String(msg.ID()),
		String("json"), Body(doc),
		String("protocol"), String(msg.Protocol),
		String("query"), Query(msg),
		String("receivedAt"), Timestamp(msg.ReceivedAt),
		String("source"), String(msg.Source),
		String("subject"), String(msg.Subject),
	)
}
