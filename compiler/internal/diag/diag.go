// Package diag describes mistakes in a spec and where they stand.
package diag

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A File is one source file of a spec.
type File struct {
	Name  string
	Text  string
	Order int // among the files of the spec

	lines []int // where each line starts
	// how says what brought the text into the spec, at a place in another file.
	how  string
	from Pos
}

// Via returns f as it is reached from a place. Diagnostics in the result say so, as in "included from".
func (f *File) Via(how string, from Pos) *File {
	reached := *f
	reached.how, reached.from = how, from
	return &reached
}

// trail says how the text at p came into the spec, the nearest step first.
func (p Pos) trail() (steps []string) {
	for f := p.File; f != nil && f.how != ""; f = f.from.File {
		steps = append(steps, f.how+" "+f.from.String())
	}
	return steps
}

// NewFile indexes the lines of text.
func NewFile(name, text string, order int) *File {
	f := &File{Name: name, Text: text, Order: order, lines: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' {
			f.lines = append(f.lines, i+1)
		}
	}
	return f
}

// A Pos is a range of bytes in a file.
type Pos struct {
	File     *File
	From, To int
}

// Line returns the number, from 1, of the line on which p starts.
func (p Pos) Line() int {
	line, _ := slices.BinarySearch(p.File.lines, p.From+1)
	return line
}

// split returns the text of p's first line before p, and from p on.
func (p Pos) split() (before, rest string) {
	rest, _, _ = strings.Cut(p.File.Text[p.From:], "\n")
	return p.File.Text[p.File.lines[p.Line()-1]:p.From], rest
}

// String returns file:line:column, counting columns in characters from 1.
func (p Pos) String() string {
	if p.File == nil {
		return ""
	}
	before, _ := p.split()
	return fmt.Sprintf("%s:%d:%d", p.File.Name, p.Line(), utf8.RuneCountInString(before)+1)
}

// MarshalText returns what [Pos.String] does.
func (p Pos) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// Compare orders positions as they stand in the spec.
func (p Pos) Compare(q Pos) int {
	return cmp.Or(cmp.Compare(p.File.Order, q.File.Order), cmp.Compare(p.From, q.From))
}

// Severity says whether a diagnostic stops a build.
type Severity string

// An error stops a build; a warning does not.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Diagnostic is one fault, in the spec's own words, and how to mend it.
type Diagnostic struct {
	At       Pos      `json:"at"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Help     string   `json:"help"`
	// HideSource keeps a line that may hold a secret from being printed.
	HideSource bool `json:"-"`
}

// Helpf sets the advice that follows the message.
func (d *Diagnostic) Helpf(format string, args ...any) { d.Help = fmt.Sprintf(format, args...) }

// A List collects diagnostics. The zero List is empty.
type List struct{ all []*Diagnostic }

// Addf adds a diagnostic and returns it, so that help can be attached.
func (l *List) Addf(severity Severity, at Pos, format string, args ...any) *Diagnostic {
	d := &Diagnostic{At: at, Severity: severity, Message: fmt.Sprintf(format, args...)}
	l.all = append(l.all, d)
	return d
}

// Errorf adds an error.
func (l *List) Errorf(at Pos, format string, args ...any) *Diagnostic {
	return l.Addf(Error, at, format, args...)
}

// Count returns the number of distinct diagnostics of a severity.
func (l *List) Count(severity Severity) int {
	n := 0
	for _, d := range l.sorted() {
		if d.Severity == severity {
			n++
		}
	}
	return n
}

// sorted returns the diagnostics in source order, without repeats.
func (l *List) sorted() []*Diagnostic {
	slices.SortStableFunc(l.all, func(a, b *Diagnostic) int { return a.At.Compare(b.At) })
	l.all = slices.CompactFunc(l.all, func(a, b *Diagnostic) bool { return *a == *b })
	return l.all
}

// MarshalJSON returns an object whose key "diagnostics" holds the sorted list.
func (l *List) MarshalJSON() ([]byte, error) {
	return Marshal(l)
}

// Marshal is [List.MarshalJSON] for the diagnostics of several specs, one after another.
func Marshal(lists ...*List) ([]byte, error) {
	type traced struct {
		*Diagnostic
		Trail []string `json:"trail,omitempty"`
	}
	all := []traced{}
	for _, l := range lists {
		for _, d := range l.sorted() {
			all = append(all, traced{d, d.At.trail()})
		}
	}
	return json.Marshal(map[string][]traced{"diagnostics": all})
}
