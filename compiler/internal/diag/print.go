package diag

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Print writes each diagnostic with its source line, in source order.
func (l *List) Print(w io.Writer, color bool) {
	paint := func(code, text string) string {
		if !color {
			return text
		}
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	for _, d := range l.sorted() {
		hue := map[Severity]string{Error: "1;31", Warning: "1;33"}[d.Severity]
		fmt.Fprintf(w, "%s: %s: %s\n", paint("1", d.At.String()), paint(hue, string(d.Severity)), printable(d.Message))
		if line, indent, marks := d.At.excerpt(); line != "" && !d.HideSource {
			fmt.Fprintf(w, "%5d | %s\n      | %s%s\n", d.At.Line(), line, indent, paint(hue, marks))
		}
		for _, step := range d.At.trail() {
			fmt.Fprintf(w, "  %s: %s\n", paint("36", "note"), printable(step))
		}
		if d.Help != "" {
			fmt.Fprintf(w, "  %s: %s\n", paint("36", "help"), printable(d.Help))
		}
	}
}

// excerpt returns p's first line, cut to a window if it is long, and what underlines p in it.
func (p Pos) excerpt() (line, indent, marks string) {
	const window = 100 // characters on either side of p's start
	before, rest := p.split()
	if r := []rune(before); len(r) > window {
		before = "…" + string(r[len(r)-window/2:])
	}
	if r := []rune(rest); len(r) > window {
		rest = string(r[:window]) + "…"
	}
	marked := rest[:min(max(p.To-p.From, 0), len(rest))]
	return printable(before + rest), strings.Repeat(" ", cells(before)), "^" + strings.Repeat("~", max(cells(marked)-1, 0))
}

// printable keeps a spec from sending control sequences to the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

// cells returns how wide s is on a terminal.
func cells(s string) int {
	n := 0
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		case !unicode.Is(unicode.Mn, r):
			n++
		}
	}
	return n
}
