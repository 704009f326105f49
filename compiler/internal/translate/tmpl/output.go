package tmpl

import (
	"text/template/parse"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/internal/escape"
)

func (t *translator) text(n *parse.TextNode) {
	for _, p := range t.pieces(t.span(n)) {
		if p.use == nil {
			t.write(literal(p.text))
			continue
		}
		ref := operand{kind: kindString, code: jen.Id(p.use.Ident()), at: p.use.At}
		if at := t.positions[spot{p.use.At.From, beforeOutput}]; at.within(escape.Bare, escape.Quoted, escape.Backslash) {
			t.writeInJSON(ref, at)
		} else {
			t.write(ref)
		}
	}
}

func (t *translator) action(n *parse.ActionNode) {
	op := t.pipeline(n.Pipe)
	if len(n.Pipe.Decl) > 0 {
		return
	}
	fn, _ := lastCommand(n.Pipe).Args[0].(*parse.IdentifierNode)
	switch at := t.positions[spot{int(n.Pos), beforeOutput}]; {
	case t.strict: // or the messages that lack a field would share what is left of the key
		t.tryAppend(helper("AppendKeyPart", jen.Id("dst"), t.printable(t.load(op))))
	case at.within(escape.Plain, escape.Start), fn != nil && (fn.Ident == "json" || fn.Ident == "urlquery"):
		t.inPath = t.inPath || at.has(escape.Path)
		t.write(op)
	case at.within(escape.Bare, escape.Quoted, escape.Backslash):
		t.writeInJSON(op, at)
	default:
		t.writeInURL(op, at)
	}
}

// write prints op as it is.
func (t *translator) write(op operand) {
	dst := jen.Id("dst")
	if op.kind == kindJSON {
		t.tryAppend(jen.Qual(translate.ValuePackage, "Append").Call(dst, op.code))
		return
	}
	switch op = t.load(op); op.kind {
	case kindString:
		t.setOutput(jen.Append(dst, jen.Add(op.code).Op("...")))
	case kindInt:
		t.setOutput(jen.Qual("strconv", "AppendInt").Call(dst, op.code, jen.Lit(10)))
	default:
		t.setOutput(helper("Append", dst, t.printable(op)))
	}
}

func (t *translator) writeInJSON(op operand, at positions) {
	dst := jen.Id("dst")
	if at.within(escape.Bare) {
		t.write(op)
		return
	}
	switch op = t.load(op); {
	case at.has(escape.Backslash):
		t.problem(op.at, `a backslash in a JSON string is written \\`, "this value would complete an escape in a JSON string")
	case at.has(escape.Bare):
		t.chargeForTracking()
		t.setOutput(helper("AppendInJSON", dst, jen.Id("start"), t.printable(op)))
	case op.kind == kindString:
		t.setOutput(jen.Qual(translate.ValuePackage, "AppendEscaped").Call(dst, op.code))
	default:
		t.setOutput(helper("AppendInString", dst, t.printable(op)))
	}
}

func (t *translator) writeInURL(op operand, at positions) {
	dst, v, prefix := jen.Id("dst"), t.printable(op), "Append"
	if op.subject {
		prefix = "AppendSubject"
	}
	switch {
	case at.within(escape.Path, escape.Query):
		t.inPath = t.inPath || at.has(escape.Path)
		t.setOutput(helper(prefix+"InPath", dst, v))
	case at.within(escape.Scheme, escape.Colon, escape.Slash, escape.Host) && !op.subject:
		t.tryAppend(helper("AppendInHost", dst, v))
	default:
		t.inPath = true
		t.chargeForTracking()
		t.tryAppend(helper(prefix+"InURL", dst, jen.Id("start"), v))
	}
}

// chargeForTracking counts the output so far, which finding the position reads again.
func (t *translator) chargeForTracking() {
	if t.loops > 0 {
		t.emit(t.counted(jen.Qual(translate.ValuePackage, "View").Call(jen.Id("dst").Index(jen.Id("start").Op(":")))))
	}
}

func (t *translator) setOutput(call jen.Code) { t.emit(jen.Id("dst").Op("=").Add(call)) }
