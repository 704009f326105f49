package value

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns the contents of a string, or "" for other kinds. It allocates
// only for a string of a body that holds an escape or invalid UTF-8.
func (v Value) Text() string {
	switch v.form {
	case formString:
		return v.text()
	case formRawString:
		return unescape(v.text())
	}
	return ""
}

// AppendText appends what [Value.Text] returns, without allocating.
func (v Value) AppendText(dst []byte) []byte {
	if v.form == formRawString {
		return appendUnescaped(dst, v.text())
	}
	return append(dst, v.Text()...)
}

func unescape(raw string) string {
	if plain(raw) || strings.IndexByte(raw, '\\') < 0 && utf8.ValidString(raw) {
		return raw
	}
	return View(appendUnescaped(make([]byte, 0, len(raw)), raw))
}

// plain reports whether raw is ASCII without escapes.
func plain(raw string) bool {
	for ; len(raw) >= 8; raw = raw[8:] {
		if w := load64(raw); (w|((w^ones*'\\')-ones))&highs != 0 {
			return false
		}
	}
	var marks byte
	for _, c := range []byte(raw) {
		marks |= c | ((c ^ '\\') - 1)
	}
	return marks < utf8.RuneSelf
}

func appendUnescaped(dst []byte, raw string) []byte {
	if plain(raw) {
		return append(dst, raw...)
	}
	for raw != "" {
		if c := raw[0]; c < utf8.RuneSelf && c != '\\' {
			dst, raw = append(dst, c), raw[1:]
			continue
		}
		r, size := decodeRaw(raw)
		dst = utf8.AppendRune(dst, r)
		raw = raw[size:]
	}
	return dst
}

// decodeRaw decodes the first character, escaped or not, of a valid JSON
// string's contents.
func decodeRaw(raw string) (r rune, size int) {
	if raw[0] != '\\' {
		return utf8.DecodeRuneInString(raw)
	}
	if i := strings.IndexByte("bfnrt", raw[1]); i >= 0 {
		return rune("\b\f\n\r\t"[i]), 2
	}
	if raw[1] != 'u' {
		return rune(raw[1]), 2
	}
	if r = hex4(raw[2:]); !utf16.IsSurrogate(r) {
		return r, 6
	}
	if strings.HasPrefix(raw[6:], `\u`) {
		if r = utf16.DecodeRune(r, hex4(raw[8:])); r != utf8.RuneError {
			return r, 12
		}
	}
	return utf8.RuneError, 6
}

// hex4 returns the value of the four hex digits that start s, or -1.
func hex4(s string) rune {
	if len(s) < 4 {
		return -1
	}
	var r rune
	for i := range 4 {
		switch c := s[i]; {
		case c-'0' < 10:
			r = r<<4 | rune(c-'0')
		case c|0x20-'a' < 6:
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// Escaped returns what stands between the quotes of a string that is still a
// view of a body.
func (v Value) Escaped() (string, bool) {
	if v.form == formRawString {
		return v.text(), true
	}
	return "", false
}
