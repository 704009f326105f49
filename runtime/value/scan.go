package value

import "math/bits"

// The scan functions validate one token of s and return the index just past
// it, or invalid. An invalid index may be passed on: everything fails on it.
const invalid = -1

// MaxDepth is the deepest nesting of arrays and objects that counts as JSON.
const MaxDepth = 10000

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

func load64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// byteAt returns s[i], or 0 outside s.
func byteAt(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

func skipSpace(s string, i int) int {
	const spaces = 1<<' ' | 1<<'\n' | 1<<'\r' | 1<<'\t'
	for uint(i) < uint(len(s)) && s[i] <= ' ' && uint64(spaces)>>s[i]&1 != 0 {
		i++
	}
	return i
}

// scanValue scans any value that lies inside depth containers.
func scanValue(s string, i, depth int) int {
	switch byteAt(s, i) {
	case '"':
		return scanString(s, i+1)
	case '{':
		return scanObject(s, i+1, depth+1)
	case '[':
		return scanArray(s, i+1, depth+1)
	}
	return scanScalar(s, i)
}

// scanScalar scans a number or a literal.
func scanScalar(s string, i int) int {
	switch byteAt(s, i) {
	case 't':
		return scanWord(s, i, "true")
	case 'f':
		return scanWord(s, i, "false")
	case 'n':
		return scanWord(s, i, "null")
	}
	return scanNumber(s, i)
}

// scanObject starts after the opening brace.
func scanObject(s string, i, depth int) int {
	if depth > MaxDepth {
		return invalid
	}
	if i = skipSpace(s, i); byteAt(s, i) == '}' {
		return i + 1
	}
	for byteAt(s, i) == '"' {
		if i = skipSpace(s, scanString(s, i+1)); byteAt(s, i) != ':' {
			break
		}
		i = skipSpace(s, scanValue(s, skipSpace(s, i+1), depth))
		if byteAt(s, i) == '}' {
			return i + 1
		}
		if byteAt(s, i) != ',' {
			break
		}
		i = skipSpace(s, i+1)
	}
	return invalid
}

// scanArray starts after the opening bracket.
func scanArray(s string, i, depth int) int {
	if depth > MaxDepth {
		return invalid
	}
	if i = skipSpace(s, i); byteAt(s, i) == ']' {
		return i + 1
	}
	for {
		switch i = skipSpace(s, scanValue(s, i, depth)); byteAt(s, i) {
		case ']':
			return i + 1
		case ',':
			i = skipSpace(s, i+1)
		default:
			return invalid
		}
	}
}

// scanString starts after the opening quote.
func scanString(s string, i int) int {
	for {
		for ; i+8 <= len(s); i += 8 {
			// The lowest marked byte is the first quote, backslash or control character.
			w := load64(s[i:])
			if marks := (((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones) | (w - ones*' ')) &^ w & highs; marks != 0 {
				i += bits.TrailingZeros64(marks) / 8
				break
			}
		}
		switch c := byteAt(s, i); {
		case c == '"':
			return i + 1
		case c < ' ':
			return invalid
		case c != '\\':
			i++
		default:
			if i = scanEscape(s, i+1); i == invalid {
				return invalid
			}
		}
	}
}

// scanEscape starts after the backslash.
func scanEscape(s string, i int) int {
	switch byteAt(s, i) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1
	case 'u':
		if hex4(s[i+1:]) >= 0 {
			return i + 5
		}
	}
	return invalid
}

func scanWord(s string, i int, word string) int {
	if end := i + len(word); end <= len(s) && s[i:end] == word {
		return end
	}
	return invalid
}

func scanNumber(s string, i int) int {
	if byteAt(s, i) == '-' {
		i++
	}
	if byteAt(s, i) == '0' {
		i++
	} else {
		i = scanDigits(s, i)
	}
	if byteAt(s, i) == '.' {
		i = scanDigits(s, i+1)
	}
	if byteAt(s, i)|0x20 == 'e' {
		i++
		if c := byteAt(s, i); c == '+' || c == '-' {
			i++
		}
		i = scanDigits(s, i)
	}
	return i
}

func scanDigits(s string, start int) int {
	i := start
	if i >= 0 && i+8 <= len(s) { // short numbers of any length take the same branches
		w := load64(s[i:]) ^ ones*'0'
		i += bits.TrailingZeros64((w|(w+ones*(0x80-10)))&highs) / 8
	}
	for byteAt(s, i)-'0' < 10 {
		i++
	}
	if i == start {
		return invalid
	}
	return i
}
