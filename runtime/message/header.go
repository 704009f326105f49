package message

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Field is one value of a header. Its name is canonical, and its value may be any bytes.
type Field struct {
	Name, Value string
	// Wire is nil if the name and the value say all that the protocol did.
	Wire *Wire
}

// Wire is what a protocol said of a field, and expressions do not see. Fields share it, so it never changes.
type Wire struct {
	// Name is the sender's spelling, if that is not the canonical one.
	Name string
	// Type is [TypeNull], or a type of one protocol, such as "amqp:int32". It is empty for text.
	Type string
	// Data is the value in its protocol's encoding, if the text does not say it all.
	Data string
	// Caller is set if a listener's caller sent the field. It is then passed on only by the rules for such fields.
	Caller bool
}

// TypeNull is the type of a field that has no value, as opposed to an empty one.
const TypeNull = "null"

// FromCaller is the [Wire] of a field that a listener's caller sent.
var FromCaller = &Wire{Caller: true}

// NewField returns a field that remembers how its sender spelt the name.
func NewField(name, text string) Field {
	f := Field{Name: CanonicalName(name), Value: text}
	if f.Name != name {
		f.Wire = &Wire{Name: name}
	}
	return f
}

// Spelling returns the name as the sender wrote it.
func (f Field) Spelling() string {
	if f.Wire != nil && f.Wire.Name != "" {
		return f.Wire.Name
	}
	return f.Name
}

// FromCaller reports whether a listener's caller sent f.
func (f Field) FromCaller() bool { return f.Wire != nil && f.Wire.Caller }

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
func (h Header) Add(name, text string) Header {
	return append(slices.Clip(h), Field{Name: name, Value: text})
}

// Without returns h without the header with a canonical name.
func (h Header) Without(name string) Header {
	if _, ok := h.Lookup(name); !ok {
		return h
	}
	return h.appendOthers(make(Header, 0, len(h)-1), name)
}

func (h Header) appendWith(dst Header, name, text string) Header {
	return append(h.appendOthers(dst, name), Field{Name: name, Value: text})
}

func (h Header) appendOthers(dst Header, name string) Header {
	for _, f := range h {
		if f.Name != name {
			dst = append(dst, f)
		}
	}
	return dst
}

func (h Header) size() (n int) {
	for _, f := range h {
		n += len(f.Name) + len(f.Value)
		if f.Wire != nil {
			n += len(f.Wire.Name) + len(f.Wire.Data)
		}
	}
	return n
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
