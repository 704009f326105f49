package jq

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/expr/jq"
)

func (l *lowerer) regexpBuiltin(key string, args []node) node {
	name, _, _ := strings.Cut(key, "/")
	search := func(method string, re, flags, replacement node) node {
		l.checkRegexp(name, len(args), re, flags)
		return let("pattern", re, func(re node) node {
			n := &native{method: method, regexp: true, operands: []node{dot, re, flags}, closure: replacement}
			if name == "test" || name == "split" {
				return n
			}
			return chain(n, each)
		})
	}
	global := func(flags node) node {
		if s, ok := literalString(flags); ok || flags == null {
			return text(s + "g")
		}
		return method("Add", fallible, flags, text("g"))
	}
	flagsAt := func(i int) node { return append(args, null)[i] }
	searches := map[string]string{"test": "Test", "match": "Match", "capture": "Capture", "scan": "Scan", "splits": "Splits", "split": "Splits"}
	switch key {
	case "test/1", "match/1", "capture/1":
		if _, ok := literalString(args[0]); ok {
			return search(searches[name], args[0], null, nil)
		}
		return let("pattern", args[0], func(arg node) node {
			return search(searches[name], method("RegexpOf", total, arg), method("FlagsOf", total, arg), nil)
		})
	case "test/2", "match/2", "capture/2":
		return search(searches[name], args[0], args[1], nil)
	case "scan/1", "scan/2", "splits/1", "splits/2", "split/2":
		return search(searches[name], args[0], global(flagsAt(1)), nil)
	case "sub/2", "sub/3":
		return search("Sub", args[0], flagsAt(2), args[1])
	case "gsub/2", "gsub/3":
		return search("Sub", args[0], global(flagsAt(2)), args[1])
	}
	return nil
}

// checkRegexp reports a pattern or flags that can never compile.
func (l *lowerer) checkRegexp(name string, arity int, re, flags node) {
	source, _ := literalString(re)
	letters, _ := literalString(flags)
	if err := jq.CheckRegexp(source, letters); err != nil {
		l.futile(l.src.find(name, arity, l.uses[signature(name, arity)]), name+" always fails: "+err.Error(),
			"regular expressions are in RE2 syntax, and the flags are g, i and m")
	}
}
