package jq

import (
	"slices"

	"github.com/itchyny/gojq"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func (l *lowerer) array(a *gojq.Array) node {
	if a.Query == nil {
		return constant(value.Array(nil))
	}
	body := l.query(a.Query)
	if values, ok := l.literals(itemsOf(body)); ok {
		return constant(value.Array(values))
	}
	return &collect{body: body}
}

func itemsOf(n node) []node {
	if c, ok := n.(*comma); ok {
		return c.items
	}
	return []node{n}
}

// literals returns the values of nodes, if they are to be folded.
func (l *lowerer) literals(nodes []node) ([]value.Value, bool) {
	values := make([]value.Value, len(nodes))
	for i, n := range nodes {
		lit, ok := n.(*literal)
		if !ok || !l.fold {
			return nil, false
		}
		values[i] = lit.value
	}
	return values, true
}

func (l *lowerer) object(o *gojq.Object) node {
	n := new(object)
	// A computed key without a value is needed twice. It is bound, and to keep the order, so is every other part.
	var parts pattern
	binds := slices.ContainsFunc(o.KeyVals, func(kv *gojq.ObjectKeyVal) bool {
		return kv.Val == nil && kv.KeyString != nil && kv.KeyString.Queries != nil
	})
	part := func(source node) node {
		if !binds {
			return source
		}
		v := &variable{"part"}
		parts.bindings = append(parts.bindings, binding{source, v})
		return &read{variable: v}
	}
	for _, kv := range o.KeyVals {
		var key, implied node
		switch {
		case kv.KeyQuery != nil:
			key = l.query(kv.KeyQuery)
		case kv.KeyString != nil:
			key = l.interpolation(kv.KeyString, "@text")
		case kv.Key[0] != '$':
			key = text(kv.Key)
		case kv.Val != nil:
			key = l.call(kv.Key)
		default:
			key, implied = text(kv.Key[1:]), l.call(kv.Key)
		}
		key = part(key)
		if implied == nil {
			implied = member(dot, key)
		}
		n.keys, n.values = append(n.keys, key), append(n.values, part(l.queryOr(kv.Val, implied)))
	}
	if binds {
		return &bind{pattern: parts, body: n}
	}
	keys, keysKnown := n.constantKeys()
	values, valuesKnown := l.literals(n.values)
	if !keysKnown || !valuesKnown {
		return n
	}
	members := make([]value.Member, len(keys))
	for i, key := range keys {
		members[i] = value.Member{Key: key, Value: values[i]}
	}
	return constant(value.Object(members))
}

func (o *object) constantKeys() ([]string, bool) {
	keys := make([]string, len(o.keys))
	for i, key := range o.keys {
		var ok bool
		if keys[i], ok = literalString(key); !ok {
			return nil, false
		}
	}
	return keys, true
}

func (l *lowerer) interpolation(s *gojq.String, format string) node {
	if s.Queries == nil {
		return text(s.Str)
	}
	convert := l.format(format)
	builtin, _ := convert.(*native)
	if builtin != nil && builtin.method == "ToString" {
		convert = dot // Concat does that
	}
	parts := make([]node, len(s.Queries))
	for i, q := range s.Queries {
		parts[i] = l.query(q)
		if q.Term.Str == nil {
			parts[i] = chain(parts[i], convert)
		}
	}
	if builtin == nil {
		return l.unsupported("interpolation through a redefined format")
	}
	return method("Concat", total, parts...)
}

func (l *lowerer) format(format string) node {
	name := "_to" + format[1:]
	switch format {
	case "@text":
		name = "tostring"
	case "@json":
		name = "tojson"
	}
	if _, ok := methods[signature(name, 0)]; ok {
		return l.call(name)
	}
	l.futile(l.src.find(format, 0, 0), "unknown format "+format+": using it fails the message",
		"the formats are @text, @json, @html, @uri, @urid, @csv, @tsv, @sh, @base64 and @base64d")
	return l.call("format", text(format[1:]))
}
