package value

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	errNotFinite = errors.New("NaN and infinity cannot be written as JSON")
	errTooDeep   = errors.New("JSON nested deeper than 10000 levels")
)

// Append writes v as compact JSON with sorted keys and the escapes of
// encoding/json. It fails on NaN, an infinity or nesting past [MaxDepth].
func Append(dst []byte, v Value) ([]byte, error) { return appendValue(dst, v, 0) }

func appendValue(dst []byte, v Value, depth int) ([]byte, error) {
	switch v.form {
	case formRawString:
		return append(appendEscaped(append(dst, '"'), v.text(), true), '"'), nil
	case formString:
		return AppendString(dst, v.text()), nil
	case formDigits:
		return append(dst, v.text()...), nil
	case formInt:
		return strconv.AppendInt(dst, int64(v.n), 10), nil
	case formFloat:
		if f := v.Float(); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return appendFloat(dst, f), nil
		}
		return dst, errNotFinite
	case formBool:
		return strconv.AppendBool(dst, v.Bool()), nil
	case formNull:
		return append(dst, "null"...), nil
	}
	if depth == MaxDepth {
		return dst, errTooDeep
	}
	if depth >= LazyDepth {
		v = v.Expand()
	}
	if raw, ok := v.Raw(); ok && (raw[0] == '[' || len(raw) <= maxTranscribed) {
		var spare [16]Member
		dst, _, err := transcribe(dst, raw, 0, depth, spare[:0])
		return dst, err
	}
	if v.Kind() == KindArray {
		return appendArray(dst, v, depth+1)
	}
	return appendObject(dst, v, depth+1)
}

func appendArray(dst []byte, v Value, depth int) (_ []byte, err error) {
	dst = append(dst, '[')
	for item := range v.Items() {
		if dst, err = appendValue(dst, item, depth); err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	return Close(dst, ']'), nil
}

func appendObject(dst []byte, v Value, depth int) (_ []byte, err error) {
	dst = append(dst, '{')
	for key, member := range v.All() {
		if dst, err = appendValue(append(AppendString(dst, key), ':'), member, depth); err != nil {
			return dst, err
		}
		dst = append(dst, ',')
	}
	return Close(dst, '}'), nil
}

// Close ends an array or object in which a comma was written after every entry.
func Close(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst[last] = bracket
		return dst
	}
	return append(dst, bracket)
}

// AppendString writes s as a JSON string.
func AppendString(dst []byte, s string) []byte {
	return append(AppendEscaped(append(dst, '"'), s), '"')
}

// AppendEscaped writes s as it would stand between the quotes of a JSON string.
func AppendEscaped(dst []byte, s string) []byte { return appendEscaped(dst, s, false) }

// verbatim marks the bytes that a JSON string holds as they are.
var verbatim = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = !strings.ContainsRune(`"\<>&`, c)
	}
	return table
}()

// notVerbatim marks the first of eight bytes that is not [verbatim], and perhaps
// later ones. One bit tells " from &, and one < from >.
func notVerbatim(w uint64) uint64 {
	return (w | (w - ones*' ') | (((w | ones*4) ^ ones*'&') - ones) | (((w | ones*2) ^ ones*'>') - ones) | ((w ^ ones*'\\') - ones)) & highs
}

// appendEscaped takes text, or if raw is set, the contents of a JSON string.
func appendEscaped(dst []byte, s string, raw bool) []byte {
	for {
		n := 0
		for n+8 <= len(s) && notVerbatim(load64(s[n:])) == 0 {
			n += 8
		}
		if last := len(s) - 8; n > last && last >= 0 && notVerbatim(load64(s[last:])) == 0 {
			n = len(s)
		}
		for n < len(s) && verbatim[s[n]] {
			n++
		}
		if dst, s = append(dst, s[:n]...), s[n:]; s == "" {
			return dst
		}
		var r rune
		if raw {
			r, n = decodeRaw(s)
		} else if r, n = utf8.DecodeRuneInString(s); r == utf8.RuneError && n == 1 {
			dst, s = append(dst, `\ufffd`...), s[1:]
			continue
		}
		dst, s = appendRune(dst, r), s[n:]
	}
}

func appendRune(dst []byte, r rune) []byte {
	if r != '\u2028' && r != '\u2029' && (r >= utf8.RuneSelf || verbatim[r]) {
		return utf8.AppendRune(dst, r)
	}
	if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
		return append(dst, '\\', `"\bfnrt`[i])
	}
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// AppendCompact writes valid JSON text without its insignificant space.
func AppendCompact(dst []byte, text string) []byte {
	for i := skipSpace(text, 0); i < len(text); i = skipSpace(text, i) {
		end := i + 1
		if text[i] == '"' {
			end = scanString(text, end)
		}
		dst, i = append(dst, text[i:end]...), end
	}
	return dst
}
