package jq

import (
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// emit writes the code that gives k each output of n. If in has a path, so do they.
func (g *generator) emit(n node, in operand, s *scope, k sink) {
	if in.path != nil {
		g.terms += len(in.path.keys) // it may be spelled out again
	}
	if !g.admit() {
		return
	}
	if g.placeOf[n] != "" {
		k = g.resuming(k)
		defer g.at(n)()
	}
	switch n := n.(type) {
	case *identity:
		k.take(in)
	case *empty:
	case *pipe:
		g.emit(n.left, in, s, then(func(o operand) { g.emit(n.right, o, s, k) }))
	case *comma:
		k = g.shared(k, in)
		for _, item := range n.items {
			g.emit(item, in, s, k)
		}
	case *field:
		g.emit(n.target, in, s, then(func(o operand) { k.take(g.field(o, n.keys)) }))
	case *index:
		g.emit(n.key, in.plain(), s, then(func(key operand) {
			g.emit(n.target, in, s, then(func(o operand) { k.take(g.index("item", o, key.code)) }))
		}))
	case *slice:
		g.operands([]node{n.from, n.to}, in, s, func(ends []operand) {
			g.emit(n.target, in, s, then(func(o operand) {
				part := g.obtainAt(o.name(), "part", run("Slice", o.code, ends[0].code, ends[1].code))
				k.take(held(part).from(o, run("SliceKey", codes(ends)...)))
			}))
		})
	case *getPath:
		g.emit(n.path, in.plain(), s, then(func(p operand) { k.take(g.getPath(in, p)) }))
	case *iterate:
		g.iterate(n, in, k)
	case *branch:
		g.branch(n, in, s, k)
	case *alternative:
		g.join(n, in, k, func(k sink) { g.alternative(n, in, s, k) })
	case *try:
		g.join(n, in, k, func(k sink) { g.try(n, in, s, k) })
	case *raise:
		g.raise(n, in, s, k)
	case *bind:
		g.match(n.pattern, in, s, func(s *scope) { g.emit(n.body, in, s, k) })
	case *label:
		l := g.define(n.name, jen.New(rt("Label")))
		s = s.with(scopeKey{node: n}, meaning{local: l})
		g.check(l.code().Dot("Catch").Call(g.closure(nil, func() { g.emit(n.body, in, s, k) })))
	case *leave:
		g.leave(n.label, s)
		unreached(in, k)
	case *first:
		g.first(n, in, s, k)
	case *countdown:
		g.countdown(n, in, s, k)
	case *loop:
		g.loop(n, in, s, k)
	case *again:
		s.find(scopeKey{node: n.loop}).again.take(in)
	case *define:
		g.emit(n.rest, in, g.defineFunction(n.function, s), k)
	case *call:
		g.call(n, in, s, k)
	case *callParameter:
		g.callParameter(n, in, s, k)
	default:
		switch r, isVariable := n.(*read); {
		case in.path == nil:
			g.compute(n, in, s, k)
		case isVariable && s.find(scopeKey{variable: r.variable}).operand.is(in):
			k.take(in)
		default:
			g.unsupported("a computed value where a path is expected")
		}
	}
}

// unreached gives a sink that needs it an output, after code that always fails.
func unreached(in operand, k sink) {
	if !k.cheap {
		k.take(in)
	}
}

// compute is emit for the nodes that cannot follow paths.
func (g *generator) compute(n node, in operand, s *scope, k sink) {
	switch n := n.(type) {
	case *literal:
		k.take(g.literal(n.value))
	case *read:
		k.take(s.find(scopeKey{variable: n.variable}).operand)
	case *collect:
		k.take(g.collect(n, in, s))
	case *sum:
		sum := address(g.declare("sum", rt("Sum")))
		g.emit(n.body, in, s, simple(func(o operand) { g.add(run("Include", sum, o.code)) }))
		k.take(held(g.obtain("total", run("Total", sum))))
	case *last:
		g.gather(n, in, k, func(k sink) { g.emit(n.body, in, s, k) })
	case *object:
		g.object(n, in, s, k)
	case *logic:
		if !g.counts.single(n) {
			g.emit(n.branches(), in, s, k)
			return
		}
		g.boolean(n, in, s, k)
	case *compare, *not, *ofKind:
		g.boolean(n, in, s, k)
	case *fold:
		g.emit(n.start, in, s, then(func(start operand) { g.fold(n, start, in, s, k) }))
	case *pathOf:
		in.path = new(path)
		g.emit(n.body, in, s, sink{cheap: k.cheap, safe: k.safe, take: func(o operand) {
			k.take(held(g.define("path", val("Array").Call(o.path.code()))))
		}})
	case *assign:
		k.take(g.assign(n, in, s))
	case *modify:
		k.take(g.modify(n, in, s))
	case *native:
		g.native(n, in, s, k)
	}
}

// literal builds an array or object once, at package level.
func (g *generator) literal(v value.Value) operand {
	if v.Len() == 0 {
		return operand{code: valueCode(v)}
	}
	if nestsDeeper(v, maxNesting) {
		g.unsupported("very deep nesting")
		return operand{code: val("Null")}
	}
	name := g.unit.Claim(g.name, "constant")
	g.decls = append(g.decls, jen.Var().Id(name).Op("=").Add(valueCode(v)))
	return operand{code: jen.Id(name)}
}

func nestsDeeper(v value.Value, levels int) bool {
	return levels < 0 ||
		slices.ContainsFunc(v.Slice(), func(item value.Value) bool { return nestsDeeper(item, levels-1) }) ||
		slices.ContainsFunc(v.Members(), func(m value.Member) bool { return nestsDeeper(m.Value, levels-1) })
}

func (g *generator) field(o operand, keys []string) operand {
	const maxRecordedKeys = 32
	hint := keys[len(keys)-1]
	g.terms += len(keys) - 1
	names, steps := []jen.Code{o.code}, []jen.Code(nil)
	for _, key := range keys {
		names, steps = append(names, jen.Lit(key)), append(steps, valueCode(value.String(key)))
	}
	if o.draft != nil {
		for i, step := range steps {
			o = g.index(keys[i], o, step)
		}
		return o
	}
	name := o.below(keys)
	if !o.rooted || len(o.keys)+len(keys) > maxRecordedKeys {
		result := held(g.obtainAt(name, hint, run("Field", names...)))
		result.named = name
		return result.from(o, steps...)
	}
	keys = slices.Concat(o.keys, keys)
	if !slices.ContainsFunc(g.reads, func(read []string) bool { return slices.Equal(read, keys) }) {
		g.reads = append(g.reads, keys)
	}
	result := held(g.obtainAt(name, hint, run("Reach", jen.Id("doc").Dot("Nearest").Call(g.unit.Path(keys...)))))
	result.rooted, result.keys, result.named = true, keys, name
	return result.from(o, steps...)
}

func (g *generator) index(hint string, o operand, key jen.Code) operand {
	if o.draft != nil {
		return drafted(g.obtain(hint, run("Child", address(o.draft), key))).from(o, key)
	}
	return held(g.obtainAt(o.name(), hint, run("Index", o.code, key))).from(o, key)
}

func (g *generator) getPath(in, p operand) operand {
	result := held(g.obtain("item", run("GetPath", in.code, p.code)))
	if in.path != nil {
		result.path = &path{base: g.define("path", run("Extend", in.path.code(), jen.Add(p.code).Dot("Slice").Call().Op("...")))}
	}
	return result
}

func (g *generator) iterate(n *iterate, in operand, k sink) {
	const freeTerms = 16 // what the iterator's own count covers
	if !n.optional {
		g.checkAt(in.name(), run("CheckIterable", in.code))
	}
	item := g.newLocal("item")
	out, variables, iterator := held(item), []*local{item}, "Values"
	if in.path != nil {
		key := g.newLocal("key")
		out, variables, iterator = out.from(in, key.code()), []*local{key, item}, "Entries"
	}
	if in.name() != "" {
		out.named = in.name() + "[]"
	}
	var names []jen.Code
	body := g.skippable(func() {
		for _, l := range variables {
			names = append(names, l.code())
			g.mayIgnore(l)
		}
		g.metered(freeTerms, func() { k.take(out) })
	})
	g.add(jen.For(jen.List(names...).Op(":=").Range().Add(run(iterator, in.code))).Block(body...))
}

func (g *generator) collect(n *collect, in operand, s *scope) (array operand) {
	if items := itemsOf(n.body); g.counts.single(items...) {
		g.operands(items, in, s, func(items []operand) { array = held(g.define("array", run("Array", codes(items)...))) })
		return array
	}
	items := g.declare("items", jen.Index().Add(val("Value")))
	g.emit(n.body, in, s, simple(func(o operand) { g.set(items, run("Append", items.code(), o.code)) }))
	return operand{code: val("Array").Call(items.code())}
}

func (g *generator) object(n *object, in operand, s *scope, k sink) {
	keys, known := n.constantKeys()
	if !known {
		var pairs []node
		for i, key := range n.keys {
			pairs = append(pairs, key, n.values[i])
		}
		g.operands(pairs, in, s, func(pairs []operand) { k.take(held(g.obtain("object", run("Pairs", codes(pairs)...)))) })
		return
	}
	g.operands(n.values, in, s, func(values []operand) {
		var members []jen.Code
		for _, i := range keyOrder(keys) {
			members = append(members, val("Member").Add(memberFields(keys[i], values[i].code)))
		}
		lines := jen.Options{Open: "(", Close: ")", Separator: ",", Multi: true}
		k.take(held(g.define("object", jen.Id("run").Dot("Object").Custom(lines, members...))))
	})
}

// keyOrder returns the index of the last of each key, in key order.
func keyOrder(keys []string) []int {
	var order []int
	for i := range slices.Backward(keys) {
		order = append(order, i)
	}
	slices.SortStableFunc(order, func(i, j int) int { return strings.Compare(keys[i], keys[j]) })
	return slices.CompactFunc(order, func(i, j int) bool { return keys[i] == keys[j] })
}

// resultNames are better names for what some methods return than their own.
var resultNames = map[string]string{
	"Add": "sum", "Subtract": "difference", "Multiply": "product", "Divide": "quotient", "Modulo": "remainder",
	"AddAll": "total", "Concat": "text", "ToString": "text", "ToNumber": "number", "Math": "number", "Math2": "number",
	"ToEntries": "entries", "FromEntries": "object", "DelPaths": "pruned", "Type": "kind", "Test": "matches",
}

func (g *generator) native(n *native, in operand, s *scope, k sink) {
	if n.shape == predicate {
		g.boolean(n, in, s, k)
		return
	}
	g.operandsBackward(n.operands, in, s, func(operands []operand) {
		args, names := slices.Concat(n.fixed, codes(operands)), namesOf(operands)
		var result operand
		if n.regexp {
			name := g.unit.Claim(g.name, "patterns")
			g.decls = append(g.decls, jen.Var().Id(name).Add(rt("Patterns")))
			args = slices.Insert(args, 0, jen.Code(jen.Op("&").Id(name)))
		}
		if n.closure != nil {
			args = append(args, g.filter(n.closure, operand{}, s))
		}
		hint, ok := resultNames[n.method]
		if !ok {
			hint = n.method
		}
		switch n.shape {
		case yielding:
			g.check(run(n.method, append(args, g.callback(k, in))...))
			return
		case total:
			result = held(g.define(hint, run(n.method, args...)))
		default:
			result = held(g.obtainAt(strings.Join(names, " and "), hint, run(n.method, args...)))
		}
		if len(names) == 1 { // what is computed from one field is still known by it
			result.named = strings.TrimSuffix(names[0], ".")
		}
		k.take(result)
	})
}

// namesOf returns the first two names that operands have.
func namesOf(operands []operand) (names []string) {
	for _, o := range operands {
		if o.name() != "" && len(names) < 2 && !slices.Contains(names, o.name()) {
			names = append(names, o.name())
		}
	}
	return names
}
