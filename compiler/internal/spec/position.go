package spec

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// places turns the parser's lines and columns into offsets. It is quick when
// asked in order, even if the whole spec is one line.
type places struct {
	text               string
	lines              []int
	line, column, last int
}

func newPlaces(text string) places {
	p := places{text: text, lines: []int{0}}
	for i, r := range text {
		if r == '\n' || r == 0x85 || r == 0x2028 || r == 0x2029 { // the parser's line breaks
			p.lines = append(p.lines, i+utf8.RuneLen(r))
		}
	}
	return p
}

func (p *places) offset(line, column int) int {
	if line > len(p.lines) {
		return len(p.text)
	}
	if line != p.line || column < p.column {
		p.line, p.column, p.last = line, 1, p.lines[max(line-1, 0)]
	}
	for ; p.column < column && p.last < len(p.text); p.column++ {
		_, size := utf8.DecodeRuneInString(p.text[p.last:])
		p.last += size
	}
	return p.last
}

// skipProperties moves from a scalar's anchor or tag to the scalar.
func skipProperties(text string, at int) int {
	for at < len(text) && (text[at] == '&' || text[at] == '!') {
		end := strings.IndexAny(text[at:], " \t\n")
		if end < 0 {
			break
		}
		at = len(text) - len(strings.TrimLeft(text[at+end:], " \t\n"))
	}
	return at
}

// hasLoneTag reports whether the scalar that starts at an offset has the tag "!".
func hasLoneTag(text string, at int) bool {
	return slices.Contains(strings.Fields(text[at:skipProperties(text, at)]), "!")
}

func (n *node) quoted() bool { return n.style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 }

// offset returns where byte want of a scalar's text stands in its file. YAML
// folds and trims white space but keeps all else in order, so it pairs off the
// other characters on both sides.
func (n *node) offset(want int) int {
	source, at := n.at.File.Text, n.at.From
	switch {
	case n.isFile:
		return min(max(want, 0), len(source))
	case n.quoted():
		at++
	case n.style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at += strings.IndexByte(source[at:], '\n') + 1
	}
	for i, r := range n.text {
		if unicode.IsSpace(r) {
			if i >= want {
				break
			}
			continue
		}
		size, space := 0, true
		for ; space && at < len(source); at += size {
			size, space = n.character(source[at:])
		}
		if i+utf8.RuneLen(r) > want {
			return at - size
		}
	}
	return min(at, len(source))
}

// character returns the length of the next character as the scalar's style
// writes it, and whether it stands for white space or nothing.
func (n *node) character(source string) (size int, space bool) {
	r, size := utf8.DecodeRuneInString(source)
	switch {
	case r == '\'' && n.style&yaml.SingleQuotedStyle != 0:
		return 2, false
	case r != '\\' || n.style&yaml.DoubleQuotedStyle == 0 || len(source) < 2:
		return size, unicode.IsSpace(r)
	}
	digits := map[byte]int{'x': 2, 'u': 4, 'U': 8}[source[1]]
	if code, err := strconv.ParseUint(source[2:min(2+digits, len(source))], 16, 31); err == nil {
		return 2 + digits, unicode.IsSpace(rune(code))
	}
	return 2, strings.IndexByte("\n\t tnvfrN_LP", source[1]) >= 0
}
