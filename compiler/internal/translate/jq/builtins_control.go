package jq

import "strings"

func (l *lowerer) controlBuiltin(key string, args []node) node {
	switch key {
	case "empty/0":
		return nothing
	case "select/1":
		return keep(args[0])
	case "error/0", "error/1":
		return &raise{value: append(args, dot)[0]}
	case "halt/0":
		l.halts = true
		return method("Halt", total, null)
	case "halt_error/0":
		l.halts = true
		return method("Halt", total, dot)
	case "halt_error/1":
		l.halts = true
		return method("HaltWithCode", fallible, dot, args[0])
	case "last/1":
		return &last{body: args[0]}
	case "repeat/1":
		return repeatedly(func(again node) node { return both(args[0], again) })
	case "while/2":
		return repeatedly(func(again node) node { return when(args[0], both(dot, chain(args[1], again)), nothing) }, args...)
	case "until/2":
		return repeatedly(func(again node) node { return when(args[0], dot, chain(args[1], again)) }, args...)
	case "skip/2":
		return counted(args[0], "skip doesn't support negative count", func(n node) node { return &countdown{from: n, body: args[1]} })
	case "limit/2":
		return limit(args[0], args[1])
	case "combinations/1":
		copies := limit(args[0], repeatedly(func(again node) node { return both(dot, again) }))
		return method("Combinations", yielding, &collect{body: copies})
	}
	return l.stoppingBuiltin(key, args)
}

// counted runs body with each count, and fails on a negative one.
func counted(count node, negative string, body func(n node) node) node {
	return let("count", count, func(n node) node { return when(relate(n, ">=", number(0)), body(n), refuse(negative)) })
}

func limit(count, body node) node {
	return counted(count, "limit doesn't support negative count", func(n node) node {
		stop := &label{name: "limit"}
		stop.body = &countdown{from: n, body: body, stop: stop}
		return when(relate(n, ">", number(0)), stop, nothing)
	})
}

// first is first(body). If there may be a ?// in body, an error in what follows
// must still reach it, so body is left only after that has run.
func (l *lowerer) first(body node) node {
	if !strings.Contains(l.src.text, "?//") {
		return &first{body: body}
	}
	found := &label{name: "first"}
	found.body = chain(body, both(dot, &leave{label: found}))
	return found
}

// stoppingBuiltin covers the builtins that take only the first output of something.
func (l *lowerer) stoppingBuiltin(key string, args []node) node {
	exists := func(outputs, found, absent node) node { return l.first(both(chain(outputs, found), absent)) }
	switch key {
	case "first/1":
		return l.first(args[0])
	case "nth/2":
		return counted(args[0], "nth doesn't support negative index", func(n node) node {
			return l.first(&countdown{from: n, body: args[1]})
		})
	case "isempty/1":
		return exists(args[0], no, yes)
	case "any/0", "all/0":
		return l.stoppingBuiltin(key[:4]+"2", []node{each, dot})
	case "any/1", "all/1":
		return l.stoppingBuiltin(key[:4]+"2", []node{each, args[0]})
	case "any/2":
		return exists(chain(args[0], keep(args[1])), yes, no)
	case "all/2":
		return exists(chain(args[0], when(args[1], nothing, dot)), no, yes)
	case "IN/1", "IN/2":
		return exists(keep(relate(args[0], "==", append(args, dot)[1])), yes, no)
	case "map_values/1":
		return &modify{target: each, update: args[0]}
	case "walk/1":
		return &native{method: "Walk", shape: yielding, operands: []node{dot}, closure: args[0]}
	}
	return nil
}
