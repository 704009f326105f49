package jq

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"
)

// An operand is a value at hand in the generated code. Its code is cheap and may be repeated.
type operand struct {
	code   jen.Code
	local  *local   // if that is all the code
	draft  *local   // the jq.Draft that holds the value, if one does
	rooted bool     // it lies in the body
	keys   []string // at these keys
	named  string   // where it came from, such as .items[].price, if that is known
	path   *path    // how it was reached, while paths are being followed
}

// A path is a jq.Path variable, if any, and more keys.
type path struct {
	base *local
	keys []jen.Code
}

func held(l *local) operand { return operand{code: l.code(), local: l} }

func drafted(l *local) operand {
	return operand{code: run("Value", address(l)), draft: l}
}

// name returns where o came from, for an error, or "" if that is not known.
func (o operand) name() string {
	if o.rooted && len(o.keys) == 0 {
		return "."
	}
	return o.named
}

// below returns the name of what keys select from o, which is known if o's is.
func (o operand) below(keys []string) string {
	const longest = 200
	if o.name() == "" || len(o.named) > longest {
		return ""
	}
	return spell(o.named, keys)
}

var plainKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// spell appends keys to a path, as a program writes them.
func spell(path string, keys []string) string {
	for _, key := range keys {
		if !plainKey.MatchString(key) {
			key = strconv.Quote(key)
		}
		path += "." + key
	}
	return path
}

// plain returns the value without its path.
func (o operand) plain() operand {
	o.path = nil
	return o
}

// is reports whether o and other are known to be one value, and not only equal.
func (o operand) is(other operand) bool {
	return o.local != nil && o.local == other.local || o.rooted && other.rooted && slices.Equal(o.keys, other.keys)
}

// from returns o as reached from parent by keys.
func (o operand) from(parent operand, keys ...jen.Code) operand {
	if p := parent.path; p != nil {
		o.path = &path{p.base, slices.Concat(p.keys, keys)}
	}
	return o
}

func (p *path) code() jen.Code {
	switch {
	case p.base == nil:
		return rt("Path").Values(p.keys...)
	case len(p.keys) == 0:
		return p.base.code()
	}
	return run("Extend", append([]jen.Code{p.base.code()}, p.keys...)...)
}

// arguments returns what is passed to a function that takes o.
func (o operand) arguments() []jen.Code {
	if o.path != nil {
		return []jen.Code{o.code, o.path.code()}
	}
	return []jen.Code{o.code}
}
