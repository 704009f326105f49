package driver

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Listener is a source whose messages have the headers of a caller.
type Listener interface{ Listens() }

// Received marks the fields of a request as its caller's, reusing h. It leaves
// out those that Connection says are for this hop. They go now, so that a
// caller cannot name one that the relay sets later.
func Received(h message.Header) message.Header {
	var listed []string
	for i, f := range h {
		h[i].Wire = message.FromCaller
		if f.Name == "Connection" && !strings.EqualFold(f.Value, "keep-alive") {
			for name := range strings.SplitSeq(f.Value, ",") {
				listed = append(listed, message.CanonicalName(strings.TrimSpace(name)))
			}
		}
	}
	if listed == nil {
		return h
	}
	return slices.DeleteFunc(h, func(f message.Field) bool { return slices.Contains(listed, f.Name) })
}

// Withheld marks a field that is there only for a destination's templates to read.
var Withheld = &message.Wire{Caller: true}

// AppendForwarded appends the fields of h that a destination sends.
func AppendForwarded(dst, h message.Header) message.Header {
	for _, f := range h {
		if f.Wire == Withheld {
			continue
		}
		if f.FromCaller() { // only a dead letter still has these
			if kind := hop.KindOf(f.Name); kind != hop.Descriptive && kind != hop.Other {
				continue
			}
		}
		dst = append(dst, f)
	}
	return dst
}

// Unsealed returns h, which it reuses, without the digests and signatures of a body that is not the one sent.
func Unsealed(h message.Header) message.Header {
	return slices.DeleteFunc(h, func(f message.Field) bool { return hop.Seals(f.Name) })
}

// TypeOfRendered returns the content type of a body that a template made of a message with another body.
func TypeOfRendered(body []byte, inherited string) string {
	v, isJSON := value.Parse(value.View(body))
	lower := strings.ToLower(inherited)
	switch {
	case !isJSON && len(body) > 0 && strings.HasPrefix(lower, message.TypeJSON) && !strings.HasPrefix(lower, "application/jsonl"):
		return message.TypeText
	case isJSON && !strings.Contains(lower, "json") && (v.Kind() == value.KindObject || v.Kind() == value.KindArray):
		return message.TypeJSON
	}
	return inherited
}

// ValidValue reports whether text can be the value of an HTTP header.
func ValidValue(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' && c != '\t' || c == 0x7f {
			return false
		}
	}
	return true
}

// Printable returns text with each byte outside printable ASCII as %XX, for an
// idempotency key that a header could not otherwise carry.
func Printable(text string) string {
	const digits = "0123456789ABCDEF"
	out := make([]byte, 0, len(text))
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' {
			out = append(out, '%', digits[c>>4], digits[c&15])
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}
