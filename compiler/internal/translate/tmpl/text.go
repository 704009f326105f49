package tmpl

import (
	"slices"

	"github.com/dave/jennifer/jen"
)

// built returns the operand for a string that code makes.
func (t *translator) built(code jen.Code) operand { return t.computed(kindString, t.counted(code)) }

// scanned returns op as a string that the function of c reads through.
func (t *translator) scanned(c invocation, op operand) jen.Code {
	if op.text != nil {
		return op.code
	}
	return t.counted(t.as(kindString, c.name, op))
}

// A textual is a Go function whose parameters are all strings.
type textual struct {
	pkg, name string
	tests     bool // it returns a bool, and takes the text first
	fails     bool
}

func (f textual) translate(t *translator, c invocation) operand {
	ops := t.arguments(c)
	encoded := len(ops) > 0 && (ops[len(ops)-1].encoded || ops[len(ops)-1].kind == kindJSON)
	args := each(ops, func(op operand) jen.Code { return t.scanned(c, op) })
	if f.tests {
		slices.Reverse(args)
	}
	switch call := jen.Qual(f.pkg, f.name).Call(args...); {
	case f.tests:
		return t.computed(kindBool, call)
	case f.fails:
		return t.built(t.try("text", call))
	default:
		result := t.computed(kindString, call)
		result.encoded = encoded && f.name == "TrimSpace"
		return result
	}
}

func (t *translator) truncate(c invocation) operand {
	ops := t.arguments(c)
	return t.tried(kindString, "short", helper("Truncate", t.as(kindInt, c.name, ops[0]), t.as(kindString, c.name, ops[1])))
}

// sha256 names the hash in generated code, so that only a relay that uses it links it.
func (t *translator) sha256(c invocation) operand {
	text := t.scanned(c, t.arguments(c)[0])
	return t.computed(kindString, helper("Hex", jen.Qual("crypto/sha256", "Sum256").Call(jen.Index().Byte().Call(text))))
}

func (t *translator) json(c invocation) operand {
	layout := jen.Qual("time", "RFC3339Nano")
	switch op := numeric(t.present(t.arguments(c)[0])); op.kind {
	case kindTime:
		return t.computed(kindJSON, makeValue("String", helper("Format", op.code, layout)))
	case kindMessage:
		return t.computed(kindJSON, t.envelope(layout))
	default:
		return t.computed(kindJSON, t.value(op))
	}
}

func (t *translator) str(c invocation) operand { return t.printed(t.arguments(c)[0]) }

// printed returns the string that op prints as.
func (t *translator) printed(op operand) operand {
	if op = t.load(t.present(op)); op.kind == kindString {
		return op
	}
	return t.built(helper("Str", t.printable(op)))
}

func (t *translator) join(c invocation) operand {
	ops := t.arguments(c)
	return t.built(t.try("joined", helper("Join", t.as(kindString, c.name, ops[0]), t.printable(t.present(ops[1])))))
}

// boxed returns op as an argument of the print functions.
func (t *translator) boxed(op operand) jen.Code {
	if op = t.load(t.present(op)); op.kind < kindMessage {
		return op.code
	}
	return t.value(op)
}

func printer(name string) func(*translator, invocation) operand {
	return func(t *translator, c invocation) operand {
		return t.built(helper(name, each(t.arguments(c), t.boxed)...))
	}
}

func (t *translator) printf(c invocation) operand {
	ops := t.arguments(c)
	quotes := len(ops) == 2 && ops[0].text != nil && *ops[0].text == "%q"
	if quotes {
		ops[1] = t.settle("text", ops[1])
	}
	args := append([]jen.Code{t.as(kindString, c.name, ops[0])}, each(ops[1:], t.boxed)...)
	result := t.built(t.try("formatted", helper("Sprintf", args...)))
	if quotes { // this is how many write a JSON string, though Go's escapes are not JSON's
		result.bare = makeValue("String", helper("Str", t.printable(ops[1])))
		result.quoted = true
	}
	return result
}

func escaper(pkg, name string) func(*translator, invocation) operand {
	return func(t *translator, c invocation) operand {
		ops := t.arguments(c)
		if len(ops) == 1 {
			return t.built(jen.Qual(pkg, name).Call(t.printed(ops[0]).code))
		}
		return t.built(jen.Qual(pkg, name).Call(helper("Concat", each(ops, t.boxed)...)))
	}
}
