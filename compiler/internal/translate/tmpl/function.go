package tmpl

import (
	"go/scanner"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// A function is a Go function under construction.
type function struct {
	block  *block
	locals []*local
	taken  map[string]int

	reading   string // the fields of the current action, for its errors
	dot       operand
	variables []variable
	loops     int // the ranges around this point, and 1 more in a defined template
	optional  int // the arguments of "and" and "or" around this point that may not run
}

// A block is a list of Go statements.
type block struct {
	code   []jen.Code
	hasErr bool     // err is in scope
	ended  bool     // by break or continue
	lastIf jen.Code // the latest if statement, for "else if"
}

// A local is a Go variable. Its name is unique in its function.
type local struct {
	name   string
	writes int
	unused func() // makes the code compile if nothing reads the variable
}

func newFunction() *function { return &function{block: new(block), taken: map[string]int{}} }

// reserved are the package, parameters and imports of translated code, less any final digits.
var reserved = strings.Fields("main dst msg err start budget dot tmpl value message strconv strings time url sha")

// local makes a variable named after hint.
func (f *function) local(hint string) *local {
	base := strings.TrimRight(translate.Identifier(hint), "0123456789")
	// Of the package's own names, translated code uses only body paths and defined templates.
	if slices.Contains(reserved, base) || base != translate.Identifier(base) ||
		strings.HasPrefix(base, "bodyAt") || base == "bodyPaths" || strings.HasSuffix(base, "Template") {
		base = "v"
	}
	l := &local{name: base, writes: 1}
	if f.taken[base]++; f.taken[base] > 1 {
		l.name += strconv.Itoa(f.taken[base])
		if l.name != translate.Identifier(l.name) { // float32 and its kin
			return f.local(hint)
		}
	}
	f.locals = append(f.locals, l)
	return l
}

func (f *function) emit(code ...jen.Code) { f.block.code = append(f.block.code, code...) }

// declare puts the value of code in a new variable.
func (f *function) declare(hint string, code jen.Code) *local {
	l := f.local(hint)
	f.emit(jen.Id(l.name).Op(":=").Add(code))
	f.allowUnused(l)
	return l
}

// try puts the result of a call that can fail in a new variable.
func (f *function) try(hint string, call jen.Code) jen.Code {
	l := f.local(hint)
	f.emit(jen.List(jen.Id(l.name), jen.Err()).Op(":=").Add(call), f.failIf())
	f.block.hasErr = true
	f.allowUnused(l)
	return jen.Id(l.name)
}

func (f *function) allowUnused(l *local) {
	blank := jen.Null()
	l.unused = func() { blank.Id("_").Op("=").Id(l.name) }
	f.emit(blank)
}

// tryAppend emits a call that returns the output and an error.
func (f *function) tryAppend(call jen.Code) {
	if !f.block.hasErr {
		f.emit(jen.Var().Err().Error())
		f.block.hasErr = true
	}
	f.emit(f.failIf(jen.List(jen.Id("dst"), jen.Err()).Op("=").Add(call)))
}

// check emits a call that returns only an error.
func (f *function) check(call jen.Code) { f.emit(f.failIf(jen.Err().Op(":=").Add(call))) }

func (f *function) failIf(init ...jen.Code) jen.Code {
	failure := jen.Err()
	if f.reading != "" {
		failure = helper("In", jen.Lit(f.reading), jen.Err())
	}
	return jen.If(append(init, jen.Err().Op("!=").Nil())...).Block(jen.Return(jen.Id("dst"), failure))
}

// nested returns the block that write emits.
func (f *function) nested(write func()) *block {
	b := &block{hasErr: f.block.hasErr}
	f.resume(b, write)
	return b
}

// resume adds to b. Template variables declared meanwhile end with it.
func (f *function) resume(b *block, write func()) {
	outer, dot, variables := f.block, f.dot, len(f.variables)
	f.block = b
	write()
	f.block, f.dot, f.variables = outer, dot, f.variables[:variables]
}

// counted charges a string to the budget, in code that can loop.
func (f *function) counted(text jen.Code) jen.Code {
	if f.loops == 0 {
		return text
	}
	return jen.Id("budget").Dot("Text").Call(text)
}

// finish deals with the variables that nothing reads, and returns how often
// the function mentions each name. Counting in the finished text means that
// the rest of the translator is free to drop a value.
func (f *function) finish() map[string]int {
	file := jen.NewFile("main")
	file.NoFormat = true
	file.Func().Id("_").Params().Block(f.block.code...)
	source := []byte(file.GoString())

	mentions := map[string]int{}
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for _, tok, name := s.Scan(); tok != token.EOF; _, tok, name = s.Scan() {
		if tok == token.IDENT {
			mentions[name]++
		}
	}
	for _, l := range f.locals {
		if mentions[l.name] <= l.writes {
			l.unused()
		}
	}
	return mentions
}

func helper(name string, args ...jen.Code) *jen.Statement {
	return jen.Qual(runtimePackage, name).Call(args...)
}
