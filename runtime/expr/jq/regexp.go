package jq

import (
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Patterns keeps the regular expressions that one place in a program compiled
// last, so a literal is compiled once. The zero Patterns is ready for
// concurrent use.
type Patterns struct{ recent atomic.Pointer[[]*pattern] }

type pattern struct {
	*regexp.Regexp
	source, flags string
	// after matches one character and then the expression. It finds the empty
	// match just after another, which jq reports and package regexp skips.
	after *regexp.Regexp
}

// CheckRegexp returns the error that any use of an expression with flags gives.
func CheckRegexp(source, flags string) error {
	_, err := compile(source, flags)
	return err
}

func compile(source, flags string) (*pattern, error) {
	if strings.Trim(flags, "gim") != "" {
		return nil, fail("unsupported regular expression flag: ", strconv.Quote(flags))
	}
	p := &pattern{source: strings.Clone(source), flags: strings.Clone(flags)}
	expr := p.source
	if strings.Contains(flags, "i") {
		expr = "(?i)" + expr
	}
	if strings.Contains(flags, "m") {
		expr = "(?s)" + expr
	}
	var err error
	if p.Regexp, err = regexp.Compile(expr); err != nil {
		return nil, fail("invalid regular expression ", strconv.Quote(expr), ": ", err.Error())
	}
	if strings.Contains(flags, "g") {
		p.after, _ = regexp.Compile(`\A(?s:.)(?:` + expr + `)`) // nil after an open \Q
	}
	return p, nil
}

// pattern checks the operands of a builtin and counts its search of v.
func (r *Run) pattern(name string, cache *Patterns, v, re, flags value.Value) (*pattern, error) {
	const kept = 16
	if !isString(v) || !isString(re) || !isString(flags) && !isNull(flags) {
		_, err := r.misuse(name, v, re, flags)
		return nil, err
	}
	source := r.str(re)
	r.spendEach(len(v.Text())+8, 10+len(source)/4)
	var recent []*pattern
	if list := cache.recent.Load(); list != nil {
		recent = *list
	}
	for _, p := range recent {
		if p.source == source && p.flags == flags.Text() {
			return p, nil
		}
	}
	r.spendEach(len(source)+8, 500)
	p, err := compile(source, flags.Text())
	if err == nil {
		list := append([]*pattern{p}, recent[:min(len(recent), kept-1)]...)
		cache.recent.Store(&list)
	}
	return p, err
}

// matches returns the byte offsets of each match and its groups.
func (r *Run) matches(cache *Patterns, v, re, flags value.Value) (*pattern, [][]int, error) {
	p, err := r.pattern("match", cache, v, re, flags)
	if err != nil {
		return nil, nil, err
	}
	s, size := v.Text(), 32+16*(p.NumSubexp()+1)
	if !strings.Contains(p.flags, "g") {
		return p, p.FindAllStringSubmatchIndex(s, 1), nil
	}
	found := p.FindAllStringSubmatchIndex(s, maxBuilt/size+1)
	r.build(len(found), size)
	r.spendEach(len(found), 8*stepWork)
	all := make([][]int, 0, len(found))
	for i, m := range found {
		all = append(all, m)
		end := m[1]
		if p.after == nil || m[0] == end || i+1 < len(found) && found[i+1][0] == end {
			continue
		}
		_, width := utf8.DecodeLastRuneInString(s[:end])
		if empty := p.after.FindStringSubmatchIndex(s[end-width:]); empty != nil && empty[1] == width {
			for j, at := range empty {
				if at >= 0 {
					empty[j] = end
				}
			}
			all = append(all, empty)
		}
	}
	return p, all, nil
}

func group(s string, match []int, i int) value.Value {
	if match[2*i] < 0 {
		return value.Null
	}
	return value.String(s[match[2*i]:match[2*i+1]])
}

func (r *Run) namedGroups(p *pattern, s string, match []int) value.Value {
	var members []value.Member
	for i, name := range p.SubexpNames() {
		if name != "" {
			members = append(members, value.Member{Key: name, Value: group(s, match, i)})
		}
	}
	return r.Object(members...)
}

// RegexpOf returns the expression in the argument of test/1 and its kin.
func (r *Run) RegexpOf(arg value.Value) value.Value {
	if isArray(arg) {
		arg, _ = r.open(arg).Index(0)
	}
	return arg
}

// FlagsOf returns the flags in the argument of test/1 and its kin.
func (r *Run) FlagsOf(arg value.Value) value.Value {
	flags, _ := r.open(arg).Index(1)
	return flags
}

// Test is test/2.
func (r *Run) Test(cache *Patterns, v, re, flags value.Value) (value.Value, error) {
	p, err := r.pattern("test", cache, v, re, flags)
	return value.Bool(err == nil && p.MatchString(v.Text())), err
}

// Match is [match(re; flags)].
func (r *Run) Match(cache *Patterns, v, re, flags value.Value) (value.Value, error) {
	p, matches, err := r.matches(cache, v, re, flags)
	s, results := v.Text(), r.newItems(len(matches))
	at, offset := 0, 0 // the start of the match, in bytes and in characters
	for _, m := range matches {
		at, offset = m[0], offset+utf8.RuneCountInString(s[at:m[0]])
		describe := func(i int, key string, extra value.Value) value.Value {
			text, start := group(s, m, i), -1
			if !isNull(text) {
				start = offset + utf8.RuneCountInString(s[at:m[2*i]])
			}
			return r.Object(
				value.Member{Key: key, Value: extra},
				value.Member{Key: "length", Value: integer(utf8.RuneCountInString(text.Text()))},
				value.Member{Key: "offset", Value: integer(start)},
				value.Member{Key: "string", Value: text})
		}
		captures := r.newItems(p.NumSubexp())
		for i, name := range p.SubexpNames()[1:] {
			label := value.Null
			if name != "" {
				label = value.String(name)
			}
			captures = append(captures, describe(i+1, "name", label))
		}
		results = append(results, describe(0, "captures", value.Array(captures)))
	}
	return value.Array(results), err
}

// Capture is [capture(re; flags)].
func (r *Run) Capture(cache *Patterns, v, re, flags value.Value) (value.Value, error) {
	p, matches, err := r.matches(cache, v, re, flags)
	s, results := v.Text(), r.newItems(len(matches))
	for _, m := range matches {
		results = append(results, r.namedGroups(p, s, m))
	}
	return value.Array(results), err
}

// Scan is [scan(re; flags)], where flags include g.
func (r *Run) Scan(cache *Patterns, v, re, flags value.Value) (value.Value, error) {
	p, matches, err := r.matches(cache, v, re, flags)
	s, results := v.Text(), r.newItems(len(matches))
	for _, m := range matches {
		if p.NumSubexp() == 0 {
			results = append(results, group(s, m, 0))
			continue
		}
		groups := r.newItems(p.NumSubexp())
		for i := range p.NumSubexp() {
			groups = append(groups, group(s, m, i+1))
		}
		results = append(results, value.Array(groups))
	}
	return value.Array(results), err
}

// Splits is split/2, where flags include g.
func (r *Run) Splits(cache *Patterns, v, re, flags value.Value) (value.Value, error) {
	_, matches, err := r.matches(cache, v, re, flags)
	s, parts, from := v.Text(), r.newItems(len(matches)+1), 0
	for _, m := range matches {
		parts, from = append(parts, value.String(s[from:m[0]])), m[1]
	}
	return value.Array(append(parts, value.String(s[from:]))), err
}

// Sub is [sub(re; replacement; flags)]. Result n takes output n of each replacement.
func (r *Run) Sub(cache *Patterns, v, re, flags value.Value, replacement Filter) (value.Value, error) {
	p, matches, err := r.matches(cache, v, re, flags)
	if err != nil {
		return value.Null, err
	}
	var texts [][]byte
	var gap string
	s, from, n := v.Text(), 0, 0
	replace := func(x value.Value) error {
		if !isString(x) && !isNull(x) {
			_, err := r.mismatch("add", value.String(gap), x)
			return err
		}
		if n == len(texts) {
			texts = append(texts, nil)
		}
		r.build(len(gap)+len(x.Text())+itemBytes, 1)
		texts[n] = x.AppendText(append(texts[n], gap...))
		n++
		return nil
	}
	for _, m := range matches {
		gap, from, n = s[from:m[0]], m[1], 0
		if err := replacement(r.namedGroups(p, s, m), replace); err != nil {
			return value.Null, err
		}
	}
	if len(texts) == 0 {
		return r.Array(v), nil
	}
	results := r.newItems(len(texts))
	for _, text := range texts {
		results = append(results, r.newString(value.View(append(text, s[from:]...))))
	}
	return value.Array(results), nil
}
