package cli

import (
	"strings"
	"unicode"
)

// Text returns a stranger's text with no control sequence left in it, and its later lines indented.
func Text(text, indent string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"))
	return strings.ReplaceAll(text, "\n", "\n"+indent)
}

// A Palette colours text if it is true.
type Palette bool

// Good is for what went well.
func (p Palette) Good(text string) string { return p.paint("32", text) }

// Bad is for what did not.
func (p Palette) Bad(text string) string { return p.paint("31", text) }

// Bold is for headings.
func (p Palette) Bold(text string) string { return p.paint("1", text) }

func (p Palette) paint(code, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bar draws a share, from 0 to 1, in so many columns.
func Bar(share float64, width int) string {
	full := min(max(int(share*float64(width)+0.5), 0), width)
	return strings.Repeat("█", full) + strings.Repeat("░", width-full)
}
