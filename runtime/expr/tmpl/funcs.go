package tmpl

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// JSON returns v as compact JSON.
func JSON(v value.Value) (string, error) {
	text, err := value.Append(nil, v)
	return value.View(text), err
}

// Decode returns the value of JSON that is written in a template.
func Decode(text string) value.Value {
	v, _ := value.Parse(text)
	return v
}

// Default returns fallback if v is missing, null or "".
func Default(fallback, v value.Value) value.Value {
	if v.Kind() == value.KindNull || v.Kind() == value.KindString && !Truth(v) {
		return fallback
	}
	return v
}

// Replace replaces every from in s.
func Replace(from, to, s string) (string, error) {
	if growth := int64(len(to) - len(from)); growth > 0 && growth*int64(strings.Count(s, from)) > maxBytes {
		return "", errBytes
	}
	return strings.ReplaceAll(s, from, to), nil
}

// Join prints the items of an array with sep between them, and any other value alone.
func Join(sep string, v value.Value) (string, error) {
	if v.Kind() != value.KindArray {
		return value.View(appendValue(nil, v, 0)), nil
	}
	var text []byte
	before := ""
	for item := range v.Items() {
		if text, before = appendValue(append(text, before...), item, 1), sep; len(text) > maxBytes {
			return "", errBytes
		}
	}
	return value.View(text), nil
}

// Truncate returns the whole characters within the first n bytes of s.
func Truncate(n int64, s string) (string, error) {
	if n < 0 {
		return "", errors.New("truncate needs a length that is not negative")
	}
	if n >= int64(len(s)) {
		return s, nil
	}
	for start := n; start >= 0 && n-start < utf8.UTFMax; start-- {
		if _, size := utf8.DecodeRuneInString(s[start:]); start+int64(size) > n && size > 1 {
			return s[:start], nil
		}
	}
	return s[:n], nil
}

// Hex returns a SHA-256 hash in lower-case hex.
func Hex(sum [32]byte) string { return hex.EncodeToString(sum[:]) }

// EncodeBase64 returns s in standard, padded base64.
func EncodeBase64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

// DecodeBase64 undoes [EncodeBase64].
func DecodeBase64(s string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(s)
	if err != nil {
		return "", fmt.Errorf("b64dec: %w", err)
	}
	return value.View(data), nil
}

// Now returns the time in UTC, in RFC 3339 with whole seconds.
func Now() string { return time.Now().UTC().Format(time.RFC3339) }

// HTML escapes s as text in a page.
func HTML(s string) string {
	const special = "<>&\"'\x00"
	escapes := [...]string{"&lt;", "&gt;", "&amp;", "&#34;", "&#39;", "\uFFFD"}
	var text []byte
	for i := strings.IndexAny(s, special); i >= 0; i = strings.IndexAny(s, special) {
		text = append(append(text, s[:i]...), escapes[strings.IndexByte(special, s[i])]...)
		s = s[i+1:]
	}
	return value.View(text) + s
}

// JS escapes s as the contents of a JavaScript string.
func JS(s string) string {
	text := make([]byte, 0, len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\\' || r == '\'' || r == '"':
			text = append(text, '\\', s[0])
		case strings.ContainsRune("<>&=", r) || !unicode.IsPrint(r) && r != 0x7f:
			text = fmt.Appendf(text, `\u%04X`, r)
		default:
			text = append(text, s[:size]...)
		}
		s = s[size:]
	}
	return value.View(text)
}
