package mapping

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Typed returns a field whose value has a type of its protocol. Data is the encoded value, if text does not say it all.
func Typed(name, text, wireType, data string) message.Field {
	f := message.Field{Name: message.CanonicalName(name), Value: text, Wire: &message.Wire{Type: wireType, Data: data}}
	if f.Name != name {
		f.Wire.Name = name
	}
	return f
}

// WireType returns the type of f in its protocol, which is empty for text.
func WireType(f message.Field) string {
	if f.Wire == nil {
		return ""
	}
	return f.Wire.Type
}

// Fold returns one field for each spelling in h, with its values joined, for a protocol that has no repeats.
func Fold(h message.Header) message.Header {
	folded, places := make(message.Header, 0, len(h)), make(map[string]int, len(h))
	for _, f := range h {
		if i, repeated := places[f.Spelling()]; repeated {
			folded[i] = message.NewField(f.Spelling(), folded[i].Value+", "+f.Value)
		} else {
			places[f.Spelling()] = len(folded)
			folded = append(folded, f)
		}
	}
	return folded
}

// Sort puts a header that came as a map in the order of its names. Repeats keep their order.
func Sort(h message.Header) {
	slices.SortStableFunc(h, func(a, b message.Field) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Spelling(), b.Spelling()))
	})
}

// Properties returns the fields that have a value, for [message.Sent]. Its arguments are names, each followed by its value.
func Properties(fields ...string) (h message.Header) {
	for field := range slices.Chunk(fields, 2) {
		if field[1] != "" {
			h = append(h, message.Field{Name: field[0], Value: field[1]})
		}
	}
	return h
}

// KeyBytes returns a key for [message.Sent], in a protocol where an empty one is none.
func KeyBytes(key string) []byte {
	if key == "" {
		return nil
	}
	return []byte(key)
}

// Key renders the template of a key that orders messages. With no template, it is
// the key that m came with, from whichever broker. The error is a [*driver.Error].
func Key(name string, t settings.Template, m *message.Message) (string, error) {
	if !t.IsSet() && m.Sent != nil {
		return string(m.Sent.Key), nil
	}
	key, err := t.Render(m)
	if err != nil {
		return "", driver.TemplateError(name, err)
	}
	return key, nil
}

// Hash returns the SHA-256 of text in hex, to stand for an id or a key that a protocol would not take.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// ShortHash returns 12 hex digits of the SHA-256 of data.
func ShortHash(data []byte) string { return Hash(value.View(data))[:12] }

// Text64 returns data if it is UTF-8, or else its base64.
func Text64(data string) string {
	if utf8.ValidString(data) {
		return data
	}
	return base64.StdEncoding.EncodeToString([]byte(data))
}
