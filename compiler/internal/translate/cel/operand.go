package cel

import (
	"math"
	"strconv"

	"github.com/dave/jennifer/jen"

	rt "github.com/hikyakuc/hikyakuc/runtime/expr/cel"
)

// A goType is how generated code holds an operand.
type goType uint8

const (
	boxed goType = iota // a Value, which may be an error
	goBool
	goString
	goInt
)

func (t goType) code() *jen.Statement {
	return [...]*jen.Statement{jen.Qual(runtimePackage, "Value"), jen.Bool(), jen.String(), jen.Int64()}[t]
}

// A stage is the earliest time at which an operand can be computed.
type stage uint8

const (
	perMessage stage = iota
	start            // once references have their values
	constant
)

// An operand is a Go expression. Once made it must be emitted, unless it is
// known, since it may be the only use of a variable.
type operand struct {
	expr   jen.Code
	typ    goType
	stage  stage
	known  *rt.Value // its value, if folding found it
	simple bool      // a name or literal: there is nothing to compute ahead
	spare  bool      // a variable that nothing else reads, so it may be assigned
	infix  bool      // it needs parentheses inside another operator
	joined bool      // it is a chain of && or ||
	not    jen.Code  // its negation, if that reads better than !
}

func (o operand) code() *jen.Statement { return jen.Add(o.expr) }

func (o operand) term() *jen.Statement {
	if o.infix {
		return jen.Parens(o.expr)
	}
	return o.code()
}

// value returns the operand as a Value.
func (o operand) value() *jen.Statement {
	if o.typ == boxed {
		return o.code()
	}
	return helper([...]string{goBool: "Bool", goString: "String", goInt: "Int"}[o.typ], o.expr)
}

// as returns the operand in a type that is its own or boxed.
func (o operand) as(typ goType) *jen.Statement {
	if typ == boxed {
		return o.value()
	}
	return o.code()
}

// is returns the test that the operand is the given bool.
func (o operand) is(want bool) *jen.Statement {
	switch {
	case o.typ == goBool && want:
		return o.code()
	case o.not != nil:
		return jen.Add(o.not)
	case o.typ == goBool:
		return jen.Op("!").Add(o.term())
	case want:
		return o.value().Dot("IsTrue").Call()
	}
	return o.value().Dot("IsFalse").Call()
}

// negated returns the opposite of a Go bool.
func (o operand) negated() operand {
	opposite := operand{expr: o.is(false), typ: goBool, stage: o.stage, infix: o.not != nil}
	if !o.joined {
		opposite.not = o.expr
	}
	return opposite
}

func (o operand) knownNative() any {
	if o.known == nil {
		return nil
	}
	return o.known.Native()
}

func helper(name string, args ...jen.Code) *jen.Statement {
	return jen.Qual(runtimePackage, name).Call(args...)
}

func named(name string, typ goType) operand {
	return operand{expr: jen.Id(name), typ: typ, simple: true}
}

// scalar returns the literal for v, if Go has one.
func scalar(v rt.Value) (operand, bool) {
	o := operand{stage: constant, known: &v, simple: true}
	switch native := v.Native().(type) {
	case bool:
		o.expr, o.typ = jen.Lit(native), goBool
	case string:
		o.expr, o.typ = jen.Lit(native), goString
	case int64:
		o.expr, o.typ = jen.Id(strconv.FormatInt(native, 10)), goInt
	case uint64:
		o.expr = helper("Uint", jen.Id(strconv.FormatUint(native, 10)))
	case float64:
		o.expr = helper("Double", float(native))
	}
	return o, o.expr != nil
}

// float spells f, which may be a value that Go's constants cannot hold.
func float(f float64) jen.Code {
	switch {
	case math.IsNaN(f):
		return jen.Qual("math", "NaN").Call()
	case math.IsInf(f, 0):
		return jen.Qual("math", "Inf").Call(jen.Lit(int(math.Copysign(1, f))))
	case f == 0 && math.Signbit(f):
		return jen.Qual("math", "Copysign").Call(jen.Lit(0), jen.Lit(-1))
	}
	return jen.Lit(f)
}
