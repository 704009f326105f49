package tmpl

import (
	"strings"
	"text/template/parse"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/internal/escape"
)

func (t *translator) text(n *parse.TextNode) {
	for _, p := range t.pieces(t.span(n)) {
		if p.use == nil {
			t.before.WriteString(p.text)
			t.write(literal(p.text))
			continue
		}
		ref := operand{kind: kindString, code: jen.Id(p.use.Ident()), at: p.use.At}
		switch at := t.positions[spot{p.use.At.From, beforeOutput}]; {
		case at.within(escape.Bare, escape.Quoted, escape.Backslash):
			t.writeInJSON(ref, at, t.write)
		case t.place == FormBody, t.place == MarkupBody:
			t.writeInDocument(ref, "")
		default:
			t.write(ref)
		}
	}
}

func (t *translator) action(n *parse.ActionNode) {
	at := t.positions[spot{int(n.Pos), beforeOutput}]
	address := t.place >= Name || t.place == URL && !at.within(escape.Query)
	t.demanding = len(n.Pipe.Decl) == 0 && (address || t.place == Key)
	t.defaulted = false
	op := t.pipeline(n.Pipe)
	t.demanding = false
	if len(n.Pipe.Decl) > 0 {
		return
	}
	last := ""
	if fn, ok := lastCommand(n.Pipe).Args[0].(*parse.IdentifierNode); ok {
		last = fn.Ident
	}
	if address {
		op = t.checkAddress(op, last)
	}
	switch {
	case t.place == Key: // or the messages that lack a field would share what is left of the key
		t.tryAppend(helper("AppendKeyPart", jen.Id("dst"), t.printable(t.load(op))))
	case t.place >= FormBody && t.place <= CSVBody:
		t.writeInDocument(op, last)
	case at.within(escape.Plain, escape.Start), last == "urlquery" && t.place == URL:
		t.inPath = t.inPath || at.has(escape.Path)
		t.write(op)
	case at.within(escape.Bare, escape.Quoted, escape.Backslash):
		t.writeInJSON(op, at, func(op operand) { t.writeValue(n, op, last) })
	default:
		t.writeInURL(op, at)
	}
}

// checkAddress fails the template unless op can be part of an address. last is the function that made it.
func (t *translator) checkAddress(op operand, last string) operand {
	if op = t.load(op); op.text != nil || op.kind != kindString && op.kind != kindValue {
		return op
	}
	op = t.settle("part", op)
	if !t.defaulted && !op.defaulted {
		t.check(helper("CheckName", t.value(op)))
	}
	// A value that ends the address may add levels to it, and a subject is made of them.
	separator := separators[t.place]
	if t.place == Recipients && strings.HasPrefix(strings.TrimSpace(t.after), ",") {
		return op
	}
	if separator != "" && strings.TrimSpace(t.after) != "" && !op.subject && last != "str" {
		t.check(helper("CheckPart", t.value(op), jen.Lit(separator)))
	}
	return op
}

// writeValue prints op, the result of n, outside any string of JSON.
func (t *translator) writeValue(n *parse.ActionNode, op operand, last string) {
	dst := jen.Id("dst")
	_, punctuation := ownPunctuation(n)
	switch {
	case punctuation, op.kind == kindJSON, op.kind == kindInt, op.kind == kindBool:
		t.write(op)
	case last == "join" && strings.HasSuffix(strings.TrimSpace(t.before.String()), "["):
		t.problem(op.at, "write the whole array with json, as in {{json .json.items}}", "join gives one string here, not several items")
	case op.encoded, op.text != nil:
		t.tryAppend(helper("AppendEncoded", dst, t.printable(op)))
	case op.quoted:
		t.tryAppend(jen.Qual(translate.ValuePackage, "Append").Call(dst, op.bare))
	case op.bare != nil:
		t.tryAppend(helper("AppendValue", dst, op.bare))
	default:
		t.tryAppend(helper("AppendValue", dst, t.printable(op)))
	}
}

// writeInDocument prints op in a form, markup or CSV, unless last is a function that has escaped it for that.
func (t *translator) writeInDocument(op operand, last string) {
	before := t.before.String()
	inside := func(opening, closing string) bool {
		return strings.LastIndex(before, opening) > strings.LastIndex(before, closing)
	}
	escaper := "AppendInCSV"
	switch {
	case t.place == FormBody && last == "urlquery",
		t.place == MarkupBody && last == "html",
		t.place == MarkupBody && (last == "js" || last == "json") && inside("<script", "</script"):
		t.write(op)
		return
	case t.place == FormBody:
		escaper = "AppendInPath"
	case t.place == MarkupBody && inside("<![CDATA[", "]]>"):
		escaper = "AppendInCDATA"
	case t.place == MarkupBody:
		escaper = "AppendInMarkup"
	case strings.Count(before, `"`)%2 == 1:
		escaper = "AppendInQuotedCSV"
	}
	t.setOutput(helper(escaper, jen.Id("dst"), t.printable(op)))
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

// writeInJSON prints op inside a string, and leaves it to bare outside one.
func (t *translator) writeInJSON(op operand, at positions, bare func(operand)) {
	dst := jen.Id("dst")
	if at.within(escape.Bare) {
		bare(op)
		return
	}
	switch op = t.load(op); {
	case at.has(escape.Backslash):
		t.problem(op.at, `a backslash in a JSON string is written \\`, "this value would complete an escape in a JSON string")
	case at.has(escape.Bare):
		t.chargeForTracking()
		quoted := t.nested(func() { t.setOutput(helper("AppendInString", dst, t.printable(op))) })
		t.emit(jen.If(helper("InString", jen.Id("dst").Index(jen.Id("start").Op(":")))).Block(quoted.code...).
			Else().Block(t.nested(func() { bare(op) }).code...))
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
