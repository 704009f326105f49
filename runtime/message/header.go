package message

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Field is one value of a header. Its name is canonical.
type Field struct{ Name, Value string }

// A Header lists a message's headers; a name repeats for each of its values.
// Messages share headers, so the methods return new ones and change nothing.
type Header []Field

// Lookup returns the first value of the header with a canonical name.
func (h Header) Lookup(name string) (string, bool) {
	for _, f := range h {
		if f.Name == name {
			return f.Value, true
		}
	}
	return "", false
}

// Get is [Header.Lookup] with "" for a missing header.
func (h Header) Get(name string) string {
	text, _ := h.Lookup(name)
	return text
}

// Add returns h with one more value for a canonical name.
func (h Header) Add(name, text string) Header { return append(slices.Clip(h), Field{name, text}) }

// Without returns h without the header with a canonical name.
func (h Header) Without(name string) Header {
	if _, ok := h.Lookup(name); !ok {
		return h
	}
	return h.appendOthers(make(Header, 0, len(h)-1), name)
}

func (h Header) appendWith(dst Header, name, text string) Header {
	return append(h.appendOthers(dst, name), Field{name, text})
}

func (h Header) appendOthers(dst Header, name string) Header {
	for _, f := range h {
		if f.Name != name {
			dst = append(dst, f)
		}
	}
	return dst
}

// Value returns h as expressions see it: an object of names and first values.
func (h Header) Value() value.Value {
	members := make([]value.Member, 0, len(h))
	for _, f := range slices.Backward(h) {
		members = append(members, value.Member{Key: f.Name, Value: value.String(f.Value)})
	}
	return value.Object(members)
}

var inToken = func() (table [256]bool) {
	for c := '!'; c <= '~'; c++ {
		table[c] = !strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c)
	}
	return table
}()

// ValidName reports whether name is an HTTP token.
func ValidName(name string) bool {
	for _, c := range []byte(name) {
		if !inToken[c] {
			return false
		}
	}
	return name != ""
}

// CanonicalName spells a header name as net/textproto does, which would link
// the network stack into every relay.
func CanonicalName(name string) string {
	var spelt []byte
	for i := range len(name) {
		first := i == 0 || name[i-1] == '-'
		if c := name[i]; first && c-'a' < 26 || !first && c-'A' < 26 {
			if spelt == nil {
				spelt = []byte(name)
			}
			spelt[i] ^= 0x20
		}
	}
	if spelt == nil || !ValidName(name) {
		return name
	}
	return value.View(spelt)
}
