package jq

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// patterns lowers "source as a ?// b", and leaves the variables in scope.
func (l *lowerer) patterns(source node, patterns []*gojq.Pattern) pattern {
	if len(patterns) == 1 {
		return pattern{bindings: l.destructure(source, patterns[0], l.declare)}
	}
	l.retries = true
	whole := &variable{"whole"}
	p := pattern{bindings: []binding{{source, whole}}}
	shared := func(name string) *variable {
		i := slices.IndexFunc(p.variables, func(v *variable) bool { return v.name == name })
		if i < 0 {
			i, p.variables = len(p.variables), append(p.variables, l.declare(name))
		}
		return p.variables[i]
	}
	for _, alternative := range patterns { // the key of one may read a variable of another
		eachVariable(alternative, func(name string) { shared(name) })
	}
	for _, alternative := range patterns {
		p.alternatives = append(p.alternatives, l.destructure(&read{variable: whole}, alternative, shared))
	}
	return p
}

func eachVariable(p *gojq.Pattern, visit func(string)) {
	if p == nil {
		return
	}
	if p.Name != "" {
		visit(p.Name)
	}
	for _, item := range p.Array {
		eachVariable(item, visit)
	}
	for _, entry := range p.Object {
		if strings.HasPrefix(entry.Key, "$") {
			visit(entry.Key)
		}
		eachVariable(entry.Val, visit)
	}
}

func (l *lowerer) declare(text string) *variable {
	v := &variable{text}
	l.scope = append(l.scope, name{text: text, variable: v})
	return v
}

func (l *lowerer) destructure(source node, p *gojq.Pattern, declare func(string) *variable) []binding {
	if p.Name != "" {
		return []binding{{source, declare(p.Name)}}
	}
	whole := &read{variable: &variable{"whole"}}
	bindings := []binding{{source, whole.variable}}
	for i, item := range p.Array {
		bindings = append(bindings, l.destructure(method("Element", fallible, whole, number(i)), item, declare)...)
	}
	for _, entry := range p.Object {
		key := text(strings.TrimPrefix(entry.Key, "$"))
		if entry.KeyString != nil {
			key = l.interpolation(entry.KeyString, "@text")
		} else if entry.KeyQuery != nil {
			key = l.query(entry.KeyQuery)
		}
		part := chain(whole, member(dot, key))
		if strings.HasPrefix(entry.Key, "$") {
			v := declare(entry.Key)
			bindings, part = append(bindings, binding{part, v}), &read{variable: v}
		}
		if entry.Val != nil {
			bindings = append(bindings, l.destructure(part, entry.Val, declare)...)
		}
	}
	return bindings
}
