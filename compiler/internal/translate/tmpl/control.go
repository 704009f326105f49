package tmpl

import (
	"slices"
	"strings"
	"text/template/parse"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// template writes the body of the current function.
func (t *translator) template(tree *parse.Tree, dot operand) {
	t.dot = dot
	t.bind("$", dot)
	t.list(tree.Root)
}

// partSize is the most nodes of a list that one Go function renders. Go's time
// and memory grow with the square of a function's size.
const partSize = 64

func (t *translator) list(list *parse.ListNode) {
	for from := 0; from < len(list.Nodes); from += partSize {
		to := min(from+partSize, len(list.Nodes))
		// A break or a variable cannot leave a function.
		if len(list.Nodes) <= partSize || t.loops > 0 || slices.ContainsFunc(list.Nodes[from:to], declares) {
			t.nodes(list, from, to)
			continue
		}
		part := new(block)
		t.resume(part, func() { t.nodes(list, from, to) })
		t.reading = ""
		render := jen.Func().Params(jen.Id("dst").Index().Byte()).Params(jen.Index().Byte(), jen.Error())
		t.tryAppend(helper("Part", jen.Id("dst"), render.Block(append(part.code, jen.Return(jen.Id("dst"), jen.Nil()))...)))
	}
}

func declares(n parse.Node) (found bool) {
	inspect(n, func(n parse.Node) {
		pipe, ok := n.(*parse.PipeNode)
		found = found || ok && len(pipe.Decl) > 0
	})
	return found
}

// nodes writes a stretch of a list.
func (t *translator) nodes(list *parse.ListNode, from, to int) {
	for i := from; i < to; i++ {
		n := list.Nodes[i]
		if t.block.ended {
			return
		}
		t.reading, t.after = fieldsIn(n), ""
		if i+1 < len(list.Nodes) {
			if next, ok := list.Nodes[i+1].(*parse.TextNode); ok {
				t.after = string(next.Text)
			}
		}
		switch n := n.(type) {
		case *parse.TextNode:
			t.text(n)
		case *parse.ActionNode:
			t.action(n)
		case *parse.IfNode, *parse.WithNode:
			t.branch(branchOf(n))
		case *parse.RangeNode:
			t.loop(n)
		case *parse.TemplateNode:
			t.callTemplate(n)
		case *parse.BreakNode:
			t.emit(jen.Break())
			t.block.ended = true
		case *parse.ContinueNode:
			t.emit(jen.Continue())
			t.block.ended = true
		}
	}
}

// fieldsIn names the first fields that n reads, leaving out what is nested in it.
func fieldsIn(n parse.Node) string {
	const most = 3
	if b := branchOf(n); b != nil {
		n = b.Pipe
	}
	var names []string
	inspect(n, func(n parse.Node) {
		name := ""
		switch n := n.(type) {
		case *parse.FieldNode, *parse.VariableNode:
			name = n.String()
		case *parse.CommandNode:
			if fn, ok := n.Args[0].(*parse.IdentifierNode); ok && (fn.Ident == "index" || fn.Ident == "header") {
				name = n.String()
			}
		}
		covered := slices.ContainsFunc(names, func(other string) bool { return other == name || strings.Contains(other, " "+name+" ") })
		if name != "" && len(names) < most && !covered {
			names = append(names, name)
		}
	})
	return strings.Join(names, ", ")
}

func (t *translator) branch(n *parse.BranchNode) {
	defer t.forget(len(t.variables))
	op := t.load(t.pipeline(n.Pipe))
	if n.NodeType == parse.NodeWith {
		op = t.settle("with", op)
	}
	statement := jen.If(t.truth(op))
	then := t.nested(func() {
		if n.NodeType == parse.NodeWith {
			t.dot = op
			t.dot.present = true
		}
		t.list(n.List)
	})
	statement.Block(then.code...)
	if n.ElseList != nil {
		otherwise := t.nested(func() { t.list(n.ElseList) })
		if len(otherwise.code) == 1 && otherwise.lastIf != nil {
			statement.Else().Add(otherwise.lastIf)
		} else {
			statement.Else().Block(otherwise.code...)
		}
		t.block.ended = then.ended && otherwise.ended
	}
	t.emit(statement)
	t.block.lastIf = statement
}

func (t *translator) loop(n *parse.RangeNode) {
	defer t.forget(len(t.variables))
	op := t.settle("items", t.commands(n.Pipe))
	if n.ElseList != nil || n.Pipe.IsAssign { // only these can see the variables outside an iteration
		t.setVariables(n.Pipe, op)
	}
	switch op.kind {
	case kindString, kindBool, kindTime:
		op = t.mistake(op.at, "", "range needs an array, an object or an integer, not %s", op.kind)
	case kindInt, kindNamedInt:
		if len(n.Pipe.Decl) > 1 {
			t.problem(op.at, "", "a range over an integer has one variable at most")
		}
	case kindValue:
		t.check(helper("CheckRange", op.code, jen.Lit(len(n.Pipe.Decl))))
	}
	items := t.held(op)
	statement := t.iterate(n, items)
	if n.ElseList == nil {
		t.emit(statement)
		return
	}
	otherwise := t.nested(func() { t.list(n.ElseList) }).code
	if breaks(n.ElseList) { // in text/template that ends this range, not the one around it
		otherwise = []jen.Code{jen.Switch().Block(jen.Default().Block(otherwise...))}
	}
	t.emit(jen.If(helper("Empty", items)).Block(otherwise...).Else().Block(statement))
}

func breaks(list *parse.ListNode) (found bool) {
	inspect(list, func(n parse.Node) { found = found || n.Type() == parse.NodeBreak })
	return found
}

func (t *translator) iterate(n *parse.RangeNode, items jen.Code) jen.Code {
	hints := []string{"key", "item"}
	for i, variable := range n.Pipe.Decl {
		hints[i+2-len(n.Pipe.Decl)] = variable.Ident[0]
	}
	key, item := t.local(hints[0]), t.local(hints[1])
	names := jen.List(jen.Id(key.name), jen.Id(item.name)).Op(":=")
	keyUnused := false
	key.unused = func() { keyUnused, *names = true, *jen.List(jen.Id("_"), jen.Id(item.name)).Op(":=") }
	item.unused = func() {
		*names = *jen.Id(key.name).Op(":=")
		if keyUnused {
			*names = *jen.Null()
		}
	}

	t.loops++
	body := t.nested(func() {
		t.check(jen.Id("budget").Dot("Step").Call(jen.Id("dst")))
		t.dot = operand{code: jen.Id(item.name), settled: true, item: true, loops: t.loops}
		values := []operand{{code: jen.Id(key.name), settled: true, loops: t.loops}, t.dot}
		for i, variable := range n.Pipe.Decl {
			t.setVariable(n.Pipe, variable, values[i+2-len(n.Pipe.Decl)])
		}
		t.list(n.List)
	})
	t.loops--
	return jen.For(jen.Add(names).Range().Add(helper("Range", items))).Block(body.code...)
}

// A definition is a defined template for one kind of dot.
type definition struct {
	name string
	dot  kind
}

func (t *translator) callTemplate(n *parse.TemplateNode) {
	dot := null
	if n.Pipe != nil {
		dot = t.load(t.pipeline(n.Pipe))
	}
	if t.trees[n.Name] == nil {
		return
	}
	args := []jen.Code{jen.Id("dst"), jen.Id("msg"), jen.Id("budget")}
	switch dot.kind {
	case kindMessage, kindHeaders, kindAttributes:
	case kindTime:
		args = append(args, dot.code)
	default:
		dot.loops = 0 // recursion would scan a view again at every level
		dot = operand{code: t.held(dot)}
		args = append(args, dot.code)
	}
	if t.tracks {
		args = append(args, jen.Id("start"))
	}
	for _, ref := range t.result.Refs {
		args = append(args, jen.Id(ref.Ident()))
	}
	t.reading = "" // or each level of a recursion would add to the error
	t.tryAppend(jen.Id(t.define(definition{n.Name, dot.kind})).Call(args...))
}

// define returns the name of the function for d, which it declares on first use.
func (t *translator) define(d definition) string {
	if name, ok := t.defined[d]; ok {
		return name
	}
	name := t.req.Unit.Claim(t.req.Func, d.name, "template")
	t.defined[d] = name
	params := []jen.Code{
		jen.Id("dst").Index().Byte(),
		jen.Id("msg").Op("*").Qual(translate.MessagePackage, "Message"),
		jen.Id("budget").Op("*").Qual(runtimePackage, "Budget"),
	}
	switch d.dot {
	case kindTime:
		params = append(params, jen.Id("dot").Qual("time", "Time"))
	case kindValue:
		params = append(params, jen.Id("dot").Qual(translate.ValuePackage, "Value"))
	}
	if t.tracks {
		params = append(params, jen.Id("start").Int())
	}
	for _, ref := range t.result.Refs {
		params = append(params, jen.Id(ref.Ident()).String())
	}

	caller := t.function
	t.function = newFunction()
	t.loops = 1
	t.check(jen.Id("budget").Dot("Enter").Call(jen.Id("dst")))
	t.template(t.trees[d.name], operand{kind: d.dot, code: jen.Id("dot"), settled: true, loops: 1})
	t.emit(jen.Id("budget").Dot("Leave").Call(), jen.Return(jen.Id("dst"), jen.Nil()))
	t.finish()
	t.result.Decls = append(t.result.Decls,
		jen.Line().Func().Id(name).Params(params...).Params(jen.Index().Byte(), jen.Error()).Block(t.block.code...))
	t.function = caller
	return name
}

// A variable is one of the template's. It has a local only if it can change.
type variable struct {
	name  string
	value operand
	local *local
}

func (t *translator) forget(kept int) { t.variables = t.variables[:kept] }

func (t *translator) bind(name string, op operand) {
	if !t.assigned[name] {
		op = t.settle(name, op)
		t.variables = append(t.variables, variable{name: name, value: op})
		return
	}
	l := t.declare(name, t.value(op))
	t.variables = append(t.variables, variable{name, operand{code: jen.Id(l.name), loops: t.loops}, l})
}

func (t *translator) setVariables(pipe *parse.PipeNode, op operand) {
	for _, n := range pipe.Decl {
		t.setVariable(pipe, n, op)
	}
}

func (t *translator) setVariable(pipe *parse.PipeNode, n *parse.VariableNode, op operand) {
	if !pipe.IsAssign {
		if t.optional > 0 {
			t.problem(t.span(n), "declare it in an action of its own", "%s would be declared only some of the time", n)
		}
		t.bind(n.Ident[0], op)
		return
	}
	// op is settled, so this is never the self-assignment that vet refuses.
	code := t.value(op)
	if v, ok := t.lookUp(n); ok {
		v.local.writes++
		t.emit(jen.Id(v.local.name).Op("=").Add(code))
	}
}

func (t *translator) lookUp(n *parse.VariableNode) (variable, bool) {
	var names []string
	for _, v := range slices.Backward(t.variables) {
		if v.name == n.Ident[0] {
			return v, true
		}
		names = append(names, v.name)
	}
	t.problem(t.span(n), suggest(n.Ident[0], names[:len(names)-1], "declare it first, with :="), "undefined variable %q", n.Ident[0])
	return variable{}, false
}
