package jq

import (
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// A name is $variable, function/arity or *$label, with the one thing that it means.
type name struct {
	text      string
	variable  *variable
	function  *function
	parameter *parameter
	label     *label
	// definition is set beside a function of a module.
	definition *definition
}

func (l *lowerer) lookup(text string) (name, bool) {
	for _, n := range slices.Backward(l.scope) {
		if n.text == text {
			return n, true
		}
	}
	return name{}, false
}

func (l *lowerer) restoreScope(size int) { l.scope = l.scope[:size] }

func signature(name string, arity int) string {
	if name[0] == '$' {
		return name
	}
	return name + "/" + strconv.Itoa(arity)
}

// function lowers a definition and leaves it in scope.
func (l *lowerer) function(def *gojq.FuncDef) *function {
	if slices.Contains(operatorFunctions, def.Name) {
		l.unsupported("a definition of " + def.Name + ", which operators call")
	}
	f := &function{name: def.Name, byValue: true, open: true}
	l.scope = append(l.scope, name{text: signature(def.Name, len(def.Args)), function: f})
	defer l.restoreScope(len(l.scope))
	for _, arg := range def.Args {
		p := &parameter{name: strings.TrimPrefix(arg, "$")}
		f.params, l.scope = append(f.params, p), append(l.scope, name{text: signature(p.name, 0), parameter: p})
		if arg[0] == '$' {
			p.variable = &variable{arg}
			l.scope = append(l.scope, name{text: arg, variable: p.variable})
		}
	}
	f.body, f.open = l.query(def.Body), false
	var values pattern
	for _, p := range f.params {
		f.byValue = f.byValue && p.variable != nil && !p.called
		if p.variable != nil {
			values.bindings = append(values.bindings, binding{&callParameter{parameter: p}, p.variable})
		}
	}
	if !f.byValue {
		f.body = &bind{pattern: values, body: f.body}
	}
	l.functions = append(l.functions, f)
	return f
}

// call resolves a function or variable.
func (l *lowerer) call(called string, args ...node) node {
	key := signature(called, len(args))
	defer func() { l.uses[key]++ }()
	switch n, _ := l.lookup(key); {
	case n.variable != nil:
		if n.variable == l.message {
			l.messageReads++
		}
		return &read{variable: n.variable}
	case n.parameter != nil:
		n.parameter.called = true
		return &callParameter{parameter: n.parameter}
	case n.function != nil:
		if n.definition != nil {
			*l.called = append(*l.called, n.definition)
		}
		n.function.recursive = n.function.recursive || n.function.open
		return &call{function: n.function, args: args}
	}
	if n := l.builtin(key, args); n != nil {
		return n
	}
	_, refused := unavailable[called]
	if !refused && (called[0] == '_' || slices.Contains(libraryFunctions(), key)) {
		return l.unsupported("the builtin " + key)
	}
	if len(l.problems) >= maxProblems {
		return nothing
	}
	var inScope []string
	for _, n := range l.scope[len(l.refs):] {
		if n.label == nil {
			inScope = append(inScope, n.text)
		}
	}
	p := undefined(called, len(args), inScope)
	p.At = l.src.find(called, len(args), l.uses[key])
	l.problems = append(l.problems, p)
	return nothing
}
