package jsonpath

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const found = -1

// search reads the array or object at text[at], which is valid JSON, once. It
// returns found at the first value that a live path selects, or else the index
// past the closing bracket. Unlike a walk over values, it sees duplicate keys.
func search(text string, at int, live []Path) int {
	isObject, index := text[at] == '{', 0
	wantsKey := isObject
	var key string
	for at++; ; {
		c := text[at]
		switch {
		case c <= ' ', c == ':':
			at++
			continue
		case c == '}', c == ']':
			return at + 1
		case c == ',':
			at, index, wantsKey = at+1, index+1, isObject
			continue
		case wantsKey:
			end := skipString(text, at)
			name, _ := value.Parse(text[at:end])
			key, at, index, wantsKey = name.Text(), end, -1, false
			continue
		}
		switch below, selected := advance(live, key, index); {
		case selected:
			return found
		case c == '"':
			at = skipString(text, at)
		case c != '{' && c != '[':
			for text[at] != ',' && text[at] != '}' && text[at] != ']' {
				at++
			}
		case len(below) == 0:
			at = skipContainer(text, at)
		default:
			if at = search(text, at, below); at == found {
				return found
			}
		}
	}
}

func skipString(text string, at int) int {
	for {
		at += 1 + strings.IndexByte(text[at+1:], '"')
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

func skipContainer(text string, at int) int {
	for depth := 0; ; at++ {
		switch text[at] {
		case '"':
			at = skipString(text, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
}
