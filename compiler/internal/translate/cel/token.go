package cel

import (
	"strings"
	"unicode/utf8"
)

const space = " \t\r\n\f"

func isWordByte(c byte) bool { return c == '_' || isDigit(c) || c|0x20-'a' < 26 }
func isDigit(c byte) bool    { return c-'0' < 10 }

// stringOpening returns the letters and the quote that open a literal at the start of text.
func stringOpening(text string) (prefix, quote string) {
	rest := strings.TrimLeft(text[:min(len(text), 5)], "bBrR")
	prefix = text[:min(len(text), 5)-len(rest)]
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if len(prefix) <= 2 && strings.HasPrefix(rest, quote) {
			return prefix, quote
		}
	}
	return "", ""
}

// tokenEnd returns where the token or comment that starts at an offset ends.
// cel-go exports no lexer, and records only where a node starts.
func tokenEnd(text string, at int) int {
	rest := text[at:]
	if prefix, quote := stringOpening(rest); quote != "" {
		for i := len(prefix) + len(quote); i < len(rest); i++ {
			if strings.HasPrefix(rest[i:], quote) {
				return at + i + len(quote)
			}
			if rest[i] == '\\' && !strings.ContainsAny(prefix, "rR") {
				i++
			}
		}
		return len(text)
	}
	switch {
	case rest == "":
		return at
	case strings.HasPrefix(rest, "//"):
		line, _, _ := strings.Cut(rest, "\n")
		return at + len(line)
	case rest[0] == '`':
		return at + strings.IndexByte(rest[1:], '`') + 2
	case isWordByte(rest[0]):
		n := 1
		for n < len(rest) && (isWordByte(rest[n]) || isDigit(rest[0]) && continuesNumber(rest, n)) {
			n++
		}
		return at + n
	}
	for _, operator := range []string{"==", "!=", "<=", ">=", "&&", "||"} {
		if strings.HasPrefix(rest, operator) {
			return at + len(operator)
		}
	}
	_, size := utf8.DecodeRuneInString(rest)
	return at + size
}

func continuesNumber(text string, i int) bool {
	return i+1 < len(text) && isDigit(text[i+1]) &&
		(text[i] == '.' || text[i-1]|0x20 == 'e' && (text[i] == '+' || text[i] == '-'))
}

// nextToken returns the token that follows an offset, after any space.
func nextToken(text string, at int) (from, to int) {
	from = len(text) - len(strings.TrimLeft(text[at:], space))
	return from, tokenEnd(text, from)
}

// previousWord returns the name that precedes an offset, before any space.
func previousWord(text string, at int) (from, to int) {
	to = len(strings.TrimRight(text[:at], space))
	for from = to; from > 0 && isWordByte(text[from-1]); {
		from--
	}
	return from, to
}

// balance widens a range until it holds both of each pair of brackets.
func balance(text string, from, to int) (int, int) {
	depth := 0
	for at := from; at < len(text) && (at < to || depth > 0); {
		switch text[at] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			if depth > 0 {
				depth--
			} else {
				from = max(strings.LastIndexByte(text[:from], '('), 0)
			}
		}
		at = tokenEnd(text, at)
		to = max(to, at)
	}
	return from, to
}
