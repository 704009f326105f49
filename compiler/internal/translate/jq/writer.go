package jq

import (
	"go/scanner"
	gotoken "go/token"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func rt(name string) *jen.Statement  { return jen.Qual(runtimePackage, name) }
func val(name string) *jen.Statement { return jen.Qual(translate.ValuePackage, name) }

func run(method string, args ...jen.Code) *jen.Statement {
	return jen.Id("run").Dot(method).Call(args...)
}

// A writer builds Go statements. It never ends a block in a way that makes
// later code unreachable, and it accounts for locals that turn out unused.
type writer struct {
	block
	depth        int
	branches     int  // how much of depth is due to ifs
	returnsValue bool // the current Go function returns a value beside its error
	locals       []*local
	names        map[string]int
	// place is FILE:LINE of what is being written, and firstPlace that of the program.
	place, firstPlace string
}

type block struct {
	marked     string // the place of its last statement
	statements []jen.Code
	text       []byte   // output that is yet to be written
	tail       jen.Code // the call whose error the last statement returns
	certain    bool     // that call always returns an error
}

// A local is a Go variable.
type local struct {
	name   string
	writes int    // how often its name appears without being read
	excuse func() // changes the code, if it is never read
}

func (l *local) code() *jen.Statement { return jen.Id(l.name) }

// reserved are the lower-case names that generated code uses for other things.
// The package-level names that it uses all have a capital letter, and none is
// one word followed by Value.
var reserved = []string{
	"dst", "msg", "doc", "run", "err", "jq", "value", "message", "math", "time", "timefmt", "timefmtgo", "interpreter",
}

// newLocal names a variable after hint, unlike any other in the function.
func (w *writer) newLocal(hint string) *local {
	base := strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, strings.ToLower(hint))
	if base == "" || len(base) > 20 {
		base = "v"
	} else if translate.Identifier(base) != base || slices.Contains(reserved, base) {
		base += "Value"
	}
	l := &local{name: base, writes: 1}
	if w.names[base]++; w.names[base] > 1 {
		// int8 and its kin may be shadowed so: generated code names none of them.
		l.name += strconv.Itoa(w.names[base])
	}
	w.locals = append(w.locals, l)
	return l
}

func (w *writer) add(statement jen.Code) {
	w.flush()
	if w.place != w.marked {
		w.statements = append(w.statements, jen.Comment(translate.PlaceMark+w.place))
		w.marked = w.place
	}
	w.statements, w.tail, w.certain = append(w.statements, statement), nil, false
}

func (w *writer) flush() {
	if len(w.text) == 0 {
		return
	}
	text := string(w.text)
	w.text = nil
	if strings.Contains(text, `"`) && strconv.CanBackquote(text) {
		w.add(run("WriteText", jen.Op("`"+text+"`")))
	} else {
		w.add(run("WriteText", jen.Lit(text)))
	}
}

// mayIgnore leaves room here to discard l.
func (w *writer) mayIgnore(l *local) {
	room := jen.Null()
	w.add(room)
	l.excuse = func() { room.Id("_").Op("=").Id(l.name) }
}

// declare adds "var name type".
func (w *writer) declare(hint string, typ jen.Code) *local {
	l := w.newLocal(hint)
	w.add(jen.Var().Id(l.name).Add(typ))
	w.mayIgnore(l)
	return l
}

// define adds "name := x".
func (w *writer) define(hint string, x jen.Code) *local {
	l := w.newLocal(hint)
	w.add(l.code().Op(":=").Add(x))
	w.mayIgnore(l)
	return l
}

func (w *writer) set(l *local, x jen.Code) {
	l.writes++
	w.add(l.code().Op("=").Add(x))
}

// obtain defines a variable from a call that may fail.
func (w *writer) obtain(hint string, call jen.Code) *local { return w.obtainAt("", hint, call) }

// located returns err with the path of the value that it concerns, if there is one, and with its line.
func (w *writer) located(path string, err jen.Code) jen.Code {
	if path != "" {
		err = rt("At").Call(jen.Lit(path), err)
	}
	if w.place != w.firstPlace {
		err = rt("On").Call(jen.Lit(w.place), err)
	}
	return err
}

// obtainAt is obtain for a call whose error concerns the value at a path.
func (w *writer) obtainAt(path, hint string, call jen.Code) *local {
	l, failure := w.newLocal(hint), w.fail(w.located(path, jen.Err()))
	statement := jen.List(l.code(), jen.Err()).Op(":=").Add(call).Line().If(jen.Err().Op("!=").Nil()).Block(failure)
	w.add(statement)
	l.excuse = func() {
		*statement = *jen.If(jen.List(jen.Id("_"), jen.Err()).Op(":=").Add(call), jen.Err().Op("!=").Nil()).Block(failure)
	}
	return l
}

func (w *writer) fail(err jen.Code) jen.Code {
	if w.returnsValue {
		return jen.Return(val("Null"), err)
	}
	return jen.Return(err)
}

// check returns the error of a call, if it has one.
func (w *writer) check(call jen.Code) {
	w.add(jen.If(jen.Err().Op(":=").Add(call), jen.Err().Op("!=").Nil()).Block(w.fail(jen.Err())))
	w.tail = call
}

// checkAt is check for a call whose error concerns the value at a path.
func (w *writer) checkAt(path string, call jen.Code) {
	w.add(jen.If(jen.Err().Op(":=").Add(call), jen.Err().Op("!=").Nil()).Block(w.fail(w.located(path, jen.Err()))))
}

// exit is check for a call that always returns an error.
func (w *writer) exit(call jen.Code) {
	w.check(call)
	w.certain = true
}

// nested returns what body adds.
func (w *writer) nested(body func()) block {
	w.flush()
	outer := w.block
	w.block = block{marked: w.place}
	w.depth++
	body()
	w.flush()
	w.depth--
	inner := w.block
	w.block = outer
	return inner
}

// skippable returns the statements of a block that control can go round.
func (w *writer) skippable(body func()) []jen.Code {
	b := w.nested(body)
	if b.certain {
		b.statements[len(b.statements)-1] = w.fail(b.tail)
	}
	return b.statements
}

// choose adds an if statement. Either branch may be nil.
func (w *writer) choose(condition jen.Code, then, otherwise func()) {
	w.branches++
	defer func() { w.branches-- }()
	switch {
	case then == nil:
		w.add(jen.If(jen.Op("!").Parens(condition)).Block(w.skippable(otherwise)...))
	case otherwise == nil:
		w.add(jen.If(condition).Block(w.skippable(then)...))
	default:
		w.add(jen.If(condition).Block(w.skippable(then)...).Else().Block(w.nested(otherwise).statements...))
	}
}

// closure returns a function literal that returns an error.
func (w *writer) closure(params []jen.Code, body func()) *jen.Statement {
	defer func(outer bool) { w.returnsValue = outer }(w.returnsValue)
	w.returnsValue = false
	b := w.nested(body)
	if b.tail != nil {
		b.statements[len(b.statements)-1] = jen.Return(b.tail)
	} else {
		b.statements = append(b.statements, jen.Return(jen.Nil()))
	}
	return jen.Func().Params(params...).Error().Block(b.statements...)
}

// valueClosure returns a function literal that returns a value and an error.
func (w *writer) valueClosure(params []jen.Code, body func() jen.Code) *jen.Statement {
	defer func(outer bool) { w.returnsValue = outer }(w.returnsValue)
	w.returnsValue = true
	b := w.nested(func() { w.add(jen.Return(body(), jen.Nil())) })
	return jen.Func().Params(params...).Params(val("Value"), jen.Error()).Block(b.statements...)
}

// excuseUnused satisfies Go's rule that every local of code is read. It returns how often each name stands there.
func (w *writer) excuseUnused(code jen.Code) map[string]int {
	f := jen.NewFile("main")
	f.NoFormat = true
	f.Add(code)
	mentions := map[string]int{}
	var words scanner.Scanner
	source := []byte(f.GoString())
	words.Init(gotoken.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for _, kind, word := words.Scan(); kind != gotoken.EOF; _, kind, word = words.Scan() {
		if kind == gotoken.IDENT {
			mentions[word]++
		}
	}
	mentions["main"]-- // the package clause
	for _, l := range w.locals {
		if l.excuse != nil && mentions[l.name] <= l.writes {
			l.excuse()
		}
	}
	return mentions
}

// valueCode returns the expression that builds v.
func valueCode(v value.Value) *jen.Statement {
	switch v.Kind() {
	case value.KindNull:
		return val("Null")
	case value.KindBool:
		return val("Bool").Call(jen.Lit(v.Bool()))
	case value.KindString:
		return val("String").Call(jen.Lit(v.Text()))
	case value.KindNumber:
		return numberCode(v)
	}
	var parts []jen.Code
	for item := range v.Items() {
		parts = append(parts, valueCode(item))
	}
	for key, m := range v.All() {
		parts = append(parts, memberFields(key, valueCode(m)))
	}
	constructor, element := "Array", "Value"
	if v.Kind() == value.KindObject {
		constructor, element = "Object", "Member"
	}
	if len(parts) == 0 {
		return val(constructor).Call(jen.Nil())
	}
	return val(constructor).Call(jen.Index().Add(val(element), translate.Lines(parts...)))
}

func memberFields(key string, v jen.Code) *jen.Statement {
	return jen.Values(jen.Id("Key").Op(":").Lit(key), jen.Id("Value").Op(":").Add(v))
}

func numberCode(v value.Value) *jen.Statement {
	if n, ok := v.Int(); ok {
		return val("Int").Call(jen.Op(strconv.FormatInt(n, 10)))
	}
	if digits, ok := v.Digits(); ok {
		return val("Number").Call(jen.Lit(digits))
	}
	var code jen.Code
	switch f := v.Float(); {
	case math.IsNaN(f):
		code = jen.Qual("math", "NaN").Call()
	case math.IsInf(f, 0):
		code = jen.Qual("math", "Inf").Call(jen.Lit(int(math.Copysign(1, f))))
	case f == 0 && math.Signbit(f):
		code = jen.Qual("math", "Copysign").Call(jen.Lit(0), jen.Lit(-1))
	default:
		code = jen.Lit(f)
	}
	return val("Float").Call(code)
}
