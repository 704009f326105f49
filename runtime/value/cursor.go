package value

import (
	"math/bits"
	"strings"
)

// A cursor steps through an array or object that is known to be valid.
type cursor struct {
	text string
	at   int
}

func open(container string) cursor { return cursor{text: container, at: 1} }

// more moves to the next entry, or else past the closing bracket.
func (c *cursor) more() bool {
	c.at = skipSpace(c.text, c.at)
	switch c.text[c.at] {
	case ']', '}':
		c.at++
		return false
	case ',':
		c.at = skipSpace(c.text, c.at+1)
	}
	return true
}

// key returns the member's key, still escaped, and moves to its value.
func (c *cursor) key() string {
	start := c.at + 1
	end := skipString(c.text, start)
	c.at = skipSpace(c.text, skipSpace(c.text, end)+1)
	return c.text[start : end-1]
}

// skipKey moves to the member's value if its key is spelled exactly as name, which has no quote or backslash.
func (c *cursor) skipKey(name string) bool {
	end := c.at + 1 + len(name)
	if end >= len(c.text) || c.text[end] != '"' || c.text[c.at+1:end] != name {
		return false
	}
	c.at = skipSpace(c.text, skipSpace(c.text, end+1)+1)
	return true
}

func (c *cursor) token() string {
	start := c.at
	c.at = skipValue(c.text, start)
	return c.text[start:c.at]
}

func (c *cursor) expand() Value {
	switch c.text[c.at] {
	case '[':
		var items []Value
		for c.at++; c.more(); {
			items = append(items, c.expand())
		}
		return Array(items)
	case '{':
		var members []Member
		for c.at++; c.more(); {
			members = append(members, Member{unescape(c.key()), c.expand()})
		}
		return Object(members)
	}
	return ofToken(c.token())
}

// skipValue is scanValue for text that is known to be valid, and is inside a container.
func skipValue(s string, i int) int {
	switch s[i] {
	case '"':
		return skipString(s, i+1)
	case '{':
		if n := flatObject(s[i:]); n > 0 {
			return i + n
		}
	case '[':
	default:
		for i++; !endsScalar[s[i]]; {
			i++
		}
		return i
	}
	for start, depth := i, 0; ; {
		c := s[i]
		i++
		switch {
		case c == '"':
			i = skipString(s, i)
		case c|0x20 == '{':
			depth++
		case c|0x20 == '}':
			if depth--; depth == 0 {
				return i
			}
			if vectors && i-start > longContainer && len(s) <= maxVectorBytes {
				return i + skipLevels(s[i:], depth)
			}
		}
	}
}

// flatObject returns the length of the object that starts s, if it is short and
// has no object, brace or escape inside it, and else 0. Searches beat a walk there.
func flatObject(s string) int {
	end := strings.IndexByte(s[:min(len(s), longContainer)], '}')
	if end < 0 {
		return 0
	}
	if inside := s[1:end]; strings.IndexByte(inside, '{') >= 0 || strings.IndexByte(inside, '\\') >= 0 || strings.Count(inside, `"`)%2 != 0 {
		return 0
	}
	return end + 1
}

// skipString is scanString for text that is known to be valid.
func skipString(s string, i int) int {
	for ; ; i++ {
		for ; i+8 <= len(s); i += 8 {
			w := load64(s[i:])
			if marks := (((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) &^ w & highs; marks != 0 {
				i += bits.TrailingZeros64(marks) / 8
				break
			}
		}
		switch s[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
}

// longContainer is where setting up a lexer begins to pay.
const longContainer = 512

// skipLevels returns the index after the bracket that closes depth containers. s starts outside a string.
func skipLevels(s string, depth int) int {
	l := lexer{text: s}
	for {
		l.slide(l.n)
		for k, c := range l.tokens[:l.n] {
			if depth += int(nesting[c]); depth == 0 {
				return l.place(k) + 1
			}
		}
	}
}

var nesting = [256]int8{'{': 1, '[': 1, '}': -1, ']': -1}

// longArray is where one lexer for all the items of an array begins to pay.
const longArray = 8 * longContainer

// eachLongItem yields the items of an array that is known to be valid.
//
//go:noinline
func eachLongItem(array string, yield func(Value) bool) {
	l := lexer{text: array}
	for start, depth := 1, 0; ; {
		l.slide(l.n)
		for k, c := range l.tokens[:l.n] {
			if depth += int(nesting[c]); depth > 1 || depth == 1 && c != ',' {
				continue
			}
			end := l.place(k)
			item := strings.TrimRight(array[skipSpace(array, start):end], " \t\r\n")
			if item != "" && !yield(ofToken(item)) || depth == 0 {
				return
			}
			start = end + 1
		}
	}
}
