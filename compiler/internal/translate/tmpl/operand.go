package tmpl

import (
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// A kind is what the compiler knows of a value's type.
type kind uint8

const (
	kindValue    kind = iota // a value.Value
	kindString               // a string
	kindInt                  // an int64
	kindBool                 // a bool
	kindTime                 // a time.Time
	kindNamedInt             // a time.Month or time.Weekday

	// These are parts of msg, and have no code.
	kindMessage
	kindHeaders
	kindAttributes

	// These are put off until their use is known; see [translator.load].
	kindPath // keys of the body
	kindJSON // the JSON text of code, a value.Value
)

func (k kind) String() string {
	return [...]string{"a value", "a string", "an integer", "a boolean", "a time", "an integer",
		"the message", "the headers", "the attributes", "a value", "a string"}[k]
}

// An operand is the result of part of a pipeline. Evaluating its code cannot fail.
type operand struct {
	kind kind
	code jen.Code
	at   translate.Span

	text    *string  // the value of a constant string
	keys    []string // where it lies in the body, if inBody
	inBody  bool
	present bool // it is neither missing nor null
	item    bool // of a range: null here is not a missing value
	subject bool // it is .subject, unchanged
	settled bool // code is cheap, and always has the same value
	loops   int  // the function's loops where it was made

	encoded   bool           // if it is text, it is meant to be JSON: the body, or what json made
	bare      jen.Code       // the value.Value that stands for it outside a string of JSON, if that is another
	quoted    bool           // bare is a string, even if it reads as a number
	defaulted bool           // the template allows it to be empty
	ref       *translate.Ref // if it is just that
}

var null = operand{code: jen.Qual(translate.ValuePackage, "Null"), settled: true, loops: constant}

// constant is the loops of an operand that never needs holding.
const constant = 1 << 30

func literal(text string) operand {
	return operand{kind: kindString, code: jen.Lit(text), text: &text, settled: true}
}

func integer(n int64) operand {
	if int64(int32(n)) != n {
		return operand{kind: kindInt, code: jen.Lit(n), settled: true}
	}
	return operand{kind: kindInt, code: jen.Id(strconv.FormatInt(n, 10)), settled: true}
}

// mistake reports a problem, and returns an operand that causes no more.
func (t *translator) mistake(at translate.Span, help, format string, args ...any) operand {
	t.problem(at, help, format, args...)
	return null
}

// computed returns the operand for code that was made here.
func (t *translator) computed(k kind, code jen.Code) operand {
	return operand{kind: k, code: code, loops: t.loops}
}

// tried is computed for a call that can fail.
func (t *translator) tried(k kind, hint string, call jen.Code) operand {
	return operand{kind: k, code: t.try(hint, call), settled: true, loops: t.loops}
}

// load emits what an operand has put off.
func (t *translator) load(op operand) operand {
	switch {
	case op.kind == kindJSON:
		op.kind, op.code, op.encoded = kindString, t.counted(t.try("encoded", helper("JSON", op.code))), true
	case op.kind == kindPath && len(op.keys) == 0:
		op.kind, op.code, op.present = kindValue, helper("Root", t.req.Unit.Doc()), true
	case op.kind == kindPath:
		op.kind, op.settled = kindValue, true
		op.code = t.try(op.keys[len(op.keys)-1], helper("At", t.req.Unit.Doc(), t.req.Unit.Path(op.keys...)))
	}
	return op
}

// settle makes op fit to be used many times, and later.
func (t *translator) settle(hint string, op operand) operand {
	if op = t.load(op); !op.settled && op.kind < kindMessage {
		op.code, op.settled = jen.Id(t.declare(hint, op.code).name), true
	}
	return op
}

// value returns op as a value.Value.
func (t *translator) value(op operand) jen.Code {
	switch op = t.load(op); op.kind {
	case kindString:
		return makeValue("String", op.code)
	case kindInt:
		return makeValue("Int", op.code)
	case kindBool:
		return makeValue("Bool", op.code)
	case kindNamedInt:
		t.report(translate.Problem{At: op.at, Warning: true, Message: "the month or weekday becomes a number here",
			Help: `add .String for its name, or use printf "%d"`})
		return makeValue("Int", jen.Int64().Call(op.code))
	case kindTime:
		t.report(translate.Problem{At: op.at, Warning: true, Message: "the time becomes a string here",
			Help: "choose its form with .Format or .Unix"})
		return t.printable(op)
	case kindMessage:
		return t.envelope(jen.Qual(runtimePackage, "TimeLayout"))
	case kindHeaders:
		return jen.Id("msg").Dot("Header").Dot("Value").Call()
	case kindAttributes:
		return jen.Id("msg").Dot("Attributes").Dot("Value").Call()
	}
	return op.code
}

func makeValue(constructor string, code jen.Code) jen.Code {
	return jen.Qual(translate.ValuePackage, constructor).Call(code)
}

func (t *translator) envelope(timeLayout jen.Code) jen.Code {
	return helper("Envelope", jen.Id("msg"), t.req.Unit.Doc(), timeLayout)
}

// printable returns a value.Value that prints as op does.
func (t *translator) printable(op operand) jen.Code {
	if op.kind == kindTime || op.kind == kindNamedInt {
		return makeValue("String", jen.Add(op.code).Dot("String").Call())
	}
	return t.value(op)
}

// held is value for an operand that will be looked into, perhaps on every turn of a loop.
func (t *translator) held(op operand) jen.Code {
	if op = t.load(op); op.loops < t.loops && (op.kind == kindValue || op.kind == kindMessage) {
		return jen.Id("budget").Dot("Hold").Call(t.value(op))
	}
	return t.value(numeric(op))
}

// numeric returns a month or weekday as its number.
func numeric(op operand) operand {
	if op.kind == kindNamedInt {
		op.kind, op.code = kindInt, jen.Int64().Call(op.code)
	}
	return op
}

// as returns op as the string, integer or time that the function fn needs.
func (t *translator) as(want kind, fn string, op operand) jen.Code {
	switch op = numeric(t.load(op)); {
	case op.kind == want:
	case op.kind == kindValue && want == kindString:
		return t.try("text", helper("String", jen.Lit(fn), op.code))
	case op.kind == kindValue && want == kindInt:
		t.need(op, translate.NeedsNumber)
		return t.try("n", helper("Int", jen.Lit(fn), op.code))
	case want == kindString:
		return t.mistake(op.at, "str makes a string of any value", "%s needs a string here, not %s", fn, op.kind).code
	default:
		return t.mistake(op.at, "", "%s needs %s here, not %s", fn, want, op.kind).code
	}
	return op.code
}

// need notes what op must be, if it is a reference.
func (t *translator) need(op operand, need translate.Need) {
	if op.ref != nil {
		t.result.Needs.Add(*op.ref, need)
	}
}

// present returns op, for a function that would make text such as "<nil>" of a
// missing value. In an address or a key, that fails the template instead.
func (t *translator) present(op operand) operand {
	if !t.demanding || t.defaulted || op.defaulted || op.kind != kindValue && op.kind != kindPath {
		return op
	}
	op = t.settle("part", op)
	t.check(helper("CheckPresent", op.code))
	return op
}

// truth returns whether op counts as true.
func (t *translator) truth(op operand) jen.Code {
	switch op = t.load(op); op.kind {
	case kindBool:
		return op.code
	case kindString:
		return jen.Add(op.code).Op("!=").Lit("")
	case kindInt, kindNamedInt:
		return jen.Add(op.code).Op("!=").Lit(0)
	case kindTime, kindMessage:
		return jen.True()
	}
	return helper("Truth", t.value(op))
}
