package cel

import (
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	rt "github.com/hikyakuc/hikyakuc/runtime/expr/cel"
)

// expr emits the statements that e needs, and returns its value.
func (g *generator) expr(e ast.Expr) operand {
	if keys, ok := g.chain(e); ok {
		if o, ok := g.read(keys, isPresenceTest(e)); ok {
			return o
		}
	}
	if of, key, ok := selection(e); ok {
		return g.selection(e, g.expr(of), key)
	}
	switch e.Kind() {
	case ast.LiteralKind:
		return g.literal(e.AsLiteral())
	case ast.IdentKind:
		return g.ident(e)
	case ast.ListKind:
		return g.collection(e, "List", rt.List, e.AsList().Elements())
	case ast.MapKind:
		var pairs []ast.Expr
		for _, entry := range e.AsMap().Entries() {
			pairs = append(pairs, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
		return g.collection(e, "Map", rt.Map, pairs)
	case ast.ComprehensionKind:
		return g.macro(e.AsComprehension())
	}
	return g.call(e)
}

func (g *generator) exprs(list []ast.Expr) []operand {
	all := make([]operand, len(list))
	for i, e := range list {
		all[i] = g.expr(e)
	}
	return all
}

func (g *generator) literal(v ref.Val) operand {
	switch v := v.(type) {
	case types.Bool:
		return g.constant(rt.Bool(bool(v)), nil)
	case types.Int:
		return g.constant(rt.Int(int64(v)), nil)
	case types.Uint:
		return g.constant(rt.Uint(uint64(v)), nil)
	case types.Double:
		return g.constant(rt.Double(float64(v)), nil)
	case types.String:
		return g.constant(rt.String(string(v)), nil)
	case types.Bytes:
		return g.constant(rt.Bytes(string(v)), helper("Bytes", jen.Lit(string(v))))
	}
	return g.constant(rt.Null(), helper("Null"))
}

// constant returns a literal. expr spells it, if it is not a scalar.
func (g *generator) constant(v rt.Value, expr jen.Code) operand {
	o, ok := scalar(v)
	if !ok {
		o.expr = expr
	}
	if g.req.NoFold {
		return operand{expr: o.value(), simple: true}
	}
	return o
}

func (g *generator) ident(e ast.Expr) operand {
	name := strings.TrimPrefix(e.AsIdent(), ".")
	for i, l := range slices.Backward(g.loops) {
		if l.variable == name && g.shadowed[e.ID()] {
			l.used = true
			if i < len(g.loops)-1 {
				return g.charged("Read", named(l.local, boxed))
			}
			return named(l.local, boxed)
		}
	}
	v, ok := g.variable(name)
	switch {
	case !ok:
		return g.constant(rt.Type(name), helper("Type", jen.Lit(name)))
	case v.retyped():
		return operand{expr: helper("Scalar", jen.Id(v.Ident())), stage: start}
	}
	return operand{expr: jen.Id(v.Ident()), typ: goString, stage: start, simple: true}
}

// read returns what a chain of keys selects from msg, or with test whether it
// is present, where there is a direct way.
func (g *generator) read(keys []string, test bool) (operand, bool) {
	msg, unit := jen.Id("msg"), g.req.Unit
	var o operand
	switch {
	case len(keys) == 0:
		o.expr = helper("Envelope", msg, g.doc(1))
	case len(keys) == 1 && test:
		return g.constant(rt.Bool(true), nil), true
	case len(keys) == 1:
		return g.field(keys[0]), true
	case keys[0] == "json" && test:
		return operand{expr: helper("HasAt", g.doc(1), unit.Path(keys[1:]...))}, true
	case keys[0] == "json":
		o = g.bodyField(keys)
	case len(keys) > 2 || lookups[keys[0]] == "":
		return o, false
	case test:
		return operand{expr: helper("Has"+lookups[keys[0]], msg, jen.Lit(keys[1])), typ: goBool}, true
	default:
		o.expr = helper(lookups[keys[0]], msg, jen.Lit(keys[1]))
	}
	return g.charged("Read", o), true
}

// lookups are the helpers that find one entry in a map of msg.
var lookups = map[string]string{"headers": "Header", "attributes": "Attribute"}

func (g *generator) field(name string) operand {
	msg := jen.Id("msg")
	switch name {
	case "id":
		return operand{expr: msg.Dot("ID").Call(), typ: goString}
	case "contentType":
		return operand{expr: msg.Dot("ContentType").Call(), typ: goString}
	case "receivedAt":
		return operand{expr: helper("Timestamp", msg.Dot("ReceivedAt"))}
	case "bodyText":
		return g.charged("Read", operand{expr: msg.Dot("BodyText").Call(), typ: goString})
	case "json":
		return g.charged("Read", operand{expr: helper("Body", g.doc(1))})
	case "query":
		return g.charged("Built", operand{expr: helper("Query", msg)})
	case "headers", "attributes":
		return g.charged("Built", operand{expr: helper(lookups[name]+"s", msg)})
	}
	return operand{expr: msg.Dot(strings.ToUpper(name[:1]) + name[1:]), typ: goString}
}

func (g *generator) selection(e ast.Expr, of operand, key string) operand {
	method, eval := "Field", rt.Value.Field
	if isPresenceTest(e) {
		method, eval = "Has", rt.Value.Has
	}
	return g.compute(e, []operand{of},
		func(args []jen.Code) jen.Code { return jen.Add(args[0]).Dot(method).Call(jen.Lit(key)) },
		func(args []rt.Value) rt.Value { return eval(args[0], key) })
}

func (g *generator) collection(e ast.Expr, function string, eval func(...rt.Value) rt.Value, items []ast.Expr) operand {
	return g.charged("Built", g.compute(e, g.exprs(items),
		func(args []jen.Code) jen.Code { return helper(function, args...) },
		func(args []rt.Value) rt.Value { return eval(args...) }))
}

// maxFolded is the length of the longest string that folding writes out.
const maxFolded = 4096

// compute returns an operation on Values, at the earliest stage that its
// arguments allow. Folding runs the runtime's own code, so the two agree.
func (g *generator) compute(e ast.Expr, args []operand, spell func([]jen.Code) jen.Code, eval func([]rt.Value) rt.Value) operand {
	o := operand{stage: constant}
	if g.req.NoFold {
		o.stage = perMessage
	}
	var known []rt.Value
	for _, arg := range args {
		o.stage = min(o.stage, arg.stage)
		if arg.known != nil {
			known = append(known, *arg.known)
		}
	}
	values := make([]jen.Code, len(args))
	for i, arg := range args {
		if o.stage == perMessage {
			arg = g.ahead(arg)
		}
		values[i] = arg.value()
	}
	o.expr = spell(values)
	if o.stage != constant || len(known) < len(args) || eval == nil {
		return o
	}
	v := eval(known)
	if text, ok := v.Native().(string); ok && len(text) > maxFolded {
		return o
	}
	if folded, ok := scalar(v); ok {
		return folded
	}
	if err, ok := v.Native().(error); ok && !slices.ContainsFunc(known, rt.Value.Failed) {
		g.futile(g.extent(e), "this always fails: "+err.Error(), "")
	}
	o.known = &v
	return o
}
