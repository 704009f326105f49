package cel

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// StartsWith is v.startsWith(prefix).
func (v Value) StartsWith(prefix Value) Value {
	if !v.isString() || !prefix.isString() {
		return mismatch("startsWith", v, prefix)
	}
	return Bool(strings.HasPrefix(v.text(), prefix.text()))
}

// EndsWith is v.endsWith(suffix).
func (v Value) EndsWith(suffix Value) Value {
	if !v.isString() || !suffix.isString() {
		return mismatch("endsWith", v, suffix)
	}
	return Bool(strings.HasSuffix(v.text(), suffix.text()))
}

// Contains is v.contains(part).
func (v Value) Contains(part Value) Value {
	if !v.isString() || !part.isString() {
		return mismatch("contains", v, part)
	}
	return Bool(strings.Contains(v.text(), part.text()))
}

// AsString returns v if it is a string, and otherwise an error.
func (v Value) AsString() Value {
	if !v.isString() && !v.Failed() {
		return fail("expected a string, got " + v.kind().String())
	}
	return v
}

// characters returns a string with U+FFFD for each byte that is not UTF-8,
// which is how the functions that count code points see it.
func (v Value) characters() string {
	s := v.text()
	if !utf8.ValidString(s) {
		return string([]rune(s))
	}
	return s
}

// offsetOf returns where code point n starts in s. The end of s counts as one.
func offsetOf(s string, n int64) (offset int, ok bool) {
	for i := range s {
		if n == 0 {
			return i, true
		}
		n = max(n-1, -1)
	}
	return len(s), n == 0
}

// CharAt is v.charAt(index).
func (v Value) CharAt(index Value) Value {
	if !v.isString() || index.kind() != kindInt {
		return mismatch("charAt", v, index)
	}
	rest := v.SubstringFrom(index)
	if rest.Failed() {
		return rest
	}
	_, size := utf8.DecodeRuneInString(rest.text())
	return String(rest.text()[:size])
}

// SubstringFrom is v.substring(start).
func (v Value) SubstringFrom(start Value) Value {
	if !v.isString() || start.kind() != kindInt {
		return mismatch("substring", v, start)
	}
	s := v.characters()
	if from, ok := offsetOf(s, start.int()); ok && start.int() >= 0 {
		return String(s[from:])
	}
	return outOfRange()
}

// Substring is v.substring(start, end).
func (v Value) Substring(start, end Value) Value {
	if !v.isString() || common(start, end) != kindInt {
		return mismatch("substring", v, start, end)
	}
	s := v.characters()
	from, _ := offsetOf(s, start.int())
	if to, ok := offsetOf(s, end.int()); ok && 0 <= start.int() && start.int() <= end.int() {
		return String(s[from:to])
	}
	return outOfRange()
}

// IndexOf is v.indexOf(part).
func (v Value) IndexOf(part Value) Value { return v.IndexOfFrom(part, Int(0)) }

// IndexOfFrom is v.indexOf(part, start).
func (v Value) IndexOfFrom(part, start Value) Value {
	if common(v, part) != kindString || start.kind() != kindInt {
		return mismatch("indexOf", v, part, start)
	}
	if start.int() < 0 {
		return outOfRange()
	}
	s := v.characters()
	from, _ := offsetOf(s, start.int())
	if i := strings.Index(s[from:], part.characters()); i >= 0 {
		return Int(Length(s[:from+i]))
	}
	return Int(-1)
}

// LastIndexOf is v.lastIndexOf(part).
func (v Value) LastIndexOf(part Value) Value {
	if common(v, part) != kindString {
		return mismatch("lastIndexOf", v, part)
	}
	if len(v.text()) < len(part.text()) {
		return Int(-1)
	}
	return lastIndex(v.characters(), part.characters())
}

// LastIndexOfFrom is v.lastIndexOf(part, start).
func (v Value) LastIndexOfFrom(part, start Value) Value {
	if common(v, part) != kindString || start.kind() != kindInt {
		return mismatch("lastIndexOf", v, part, start)
	}
	if start.int() < 0 {
		return outOfRange()
	}
	s, sub := v.characters(), part.characters()
	from, _ := offsetOf(s, start.int())
	if from == len(s) && sub != "" {
		return Int(-1)
	}
	return lastIndex(s[:min(from+len(sub), len(s))], sub)
}

func lastIndex(s, part string) Value {
	if i := strings.LastIndex(s, part); i >= 0 {
		return Int(Length(s[:i]))
	}
	return Int(-1)
}

// LowerASCII is v.lowerAscii().
func (v Value) LowerASCII() Value { return v.flipCase("lowerAscii", 'A') }

// UpperASCII is v.upperAscii().
func (v Value) UpperASCII() Value { return v.flipCase("upperAscii", 'a') }

// flipCase changes the case of the 26 letters from first.
func (v Value) flipCase(function string, first byte) Value {
	if !v.isString() {
		return mismatch(function, v)
	}
	s := v.characters()
	var flipped []byte
	for i := range len(s) {
		if s[i]-first < 26 {
			if flipped == nil {
				flipped = []byte(s)
			}
			flipped[i] ^= 'a' - 'A'
		}
	}
	if flipped == nil {
		return String(s)
	}
	return String(value.View(flipped))
}

// Trim is v.trim().
func (v Value) Trim() Value {
	if !v.isString() {
		return mismatch("trim", v)
	}
	return String(strings.TrimSpace(v.text()))
}

// Reverse is v.reverse().
func (v Value) Reverse() Value {
	if !v.isString() {
		return mismatch("reverse", v)
	}
	runes := []rune(v.text())
	slices.Reverse(runes)
	return String(string(runes))
}

// Replace is v.replace(old, with).
func (v Value) Replace(old, with Value) Value { return v.ReplaceN(old, with, Int(-1)) }

// ReplaceN is v.replace(old, with, limit).
func (v Value) ReplaceN(old, with, limit Value) Value {
	if !v.isString() || common(old, with) != kindString || limit.kind() != kindInt {
		return mismatch("replace", v, old, with, limit)
	}
	s, from, to := v.text(), old.text(), with.text()
	n := limit.cap(strings.Count(s, from))
	if int64(len(s))+int64(n)*int64(len(to)-len(from)) > maxBytes {
		return tooLarge()
	}
	return String(strings.Replace(s, from, to, n))
}

// cap returns n, or the int v if that is smaller and not negative.
func (v Value) cap(n int) int { return int(min(v.uint(), uint64(n))) }

// Split is v.split(separator).
func (v Value) Split(separator Value) Value { return v.SplitN(separator, Int(-1)) }

// SplitN is v.split(separator, limit).
func (v Value) SplitN(separator, limit Value) Value {
	if common(v, separator) != kindString || limit.kind() != kindInt {
		return mismatch("split", v, separator, limit)
	}
	s, sep := v.text(), separator.text()
	n := limit.cap(strings.Count(s, sep) + 1)
	if n > maxBytes/valueBytes {
		return tooLarge()
	}
	items := make([]Value, 0, n)
	for _, part := range strings.SplitN(s, sep, n) {
		items = append(items, String(part))
	}
	return List(items...)
}

// Join is v.join().
func (v Value) Join() Value { return v.JoinWith(String("")) }

// JoinWith is v.join(separator).
func (v Value) JoinWith(separator Value) Value {
	if v.kind() != kindList || !separator.isString() {
		return mismatch("join", v, separator)
	}
	var joined []byte
	sep, next := "", separator.text()
	for item := range v.Items() {
		if !item.isString() {
			return item.AsString()
		}
		if joined = item.json.AppendText(append(joined, sep...)); len(joined) > maxBytes {
			return tooLarge()
		}
		sep = next
	}
	return String(value.View(joined))
}

// Quote is strings.quote(v).
func (v Value) Quote() Value {
	if !v.isString() {
		return mismatch("strings.quote", v)
	}
	quoted := []byte{'"'}
	for _, c := range []byte(v.characters()) {
		if i := strings.IndexByte("\a\b\f\n\r\t\v\\\"", c); i >= 0 {
			quoted, c = append(quoted, '\\'), `abfnrtv\"`[i]
		}
		if quoted = append(quoted, c); len(quoted) > maxBytes {
			return tooLarge()
		}
	}
	return String(value.View(append(quoted, '"')))
}
