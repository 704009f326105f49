package cel

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// A tree is a parsed expression and what has been found out about it.
type tree struct {
	*source
	*ast.AST
	nodes        map[int64]ast.Expr
	shadowed     map[int64]bool // names that a macro has bound
	reads        []translate.Read
	fields       []string
	problems     []translate.Problem
	untranslated string // the first construct that needs the interpreter
}

func newTree(src *source, parsed *ast.AST) *tree {
	t := &tree{source: src, AST: parsed, nodes: map[int64]ast.Expr{}, shadowed: map[int64]bool{}}
	visit(parsed.Expr(), func(e ast.Expr) {
		t.nodes[e.ID()] = e
		if e.Kind() != ast.ComprehensionKind {
			return
		}
		loop := e.AsComprehension()
		visit(loop.LoopStep(), func(inner ast.Expr) {
			if inner.Kind() == ast.IdentKind && inner.AsIdent() == loop.IterVar() {
				t.shadowed[inner.ID()] = true
			}
		})
	})
	return t
}

func visit(e ast.Expr, f func(ast.Expr)) { ast.PreOrderVisit(e, ast.NewExprVisitor(f)) }

func (t *tree) fail(at translate.Span, message, help string) {
	t.problems = append(t.problems, translate.Problem{At: at, Message: message, Help: help})
}

// futile reports what is valid CEL, and can never work.
func (t *tree) futile(at translate.Span, message, help string) {
	t.problems = append(t.problems, translate.Problem{At: at, Warning: true, Futile: true, Message: message, Help: help})
}

// token returns the range of text that marks a node: its name, operator or literal.
func (t *tree) token(e ast.Expr) (from, to int) {
	offsets, _ := t.SourceInfo().GetOffsetRange(e.ID())
	from = t.offset(offsets.Start)
	to = tokenEnd(t.text, from)
	switch mark := t.text[from:to]; {
	case mark == "." || mark == "-" && e.Kind() == ast.LiteralKind:
		next, end := nextToken(t.text, to)
		if e.Kind() == ast.SelectKind {
			return next, end
		}
		return from, end
	case mark == "(":
		return previousWord(t.text, from)
	}
	return from, to
}

func (t *tree) mark(e ast.Expr) translate.Span { return t.span(t.token(e)) }

// extent returns the span of a whole subexpression.
func (t *tree) extent(e ast.Expr) translate.Span {
	from, to := t.token(e)
	visit(e, func(inner ast.Expr) {
		if offsets, ok := t.SourceInfo().GetOffsetRange(inner.ID()); ok {
			a, b := t.token(inner)
			from, to = min(from, a), max(to, b, t.offset(offsets.Start+1))
		}
	})
	return t.span(balance(t.text, from, to))
}

func stringLiteral(e ast.Expr) (string, bool) {
	s, ok := e.AsLiteral().(types.String)
	return string(s), ok
}

func isCall(e ast.Expr, function string) bool {
	return e.Kind() == ast.CallKind && e.AsCall().FunctionName() == function
}

// selection takes a.key, a["key"] and has(a.key) apart.
func selection(e ast.Expr) (of ast.Expr, key string, ok bool) {
	switch {
	case e.Kind() == ast.SelectKind:
		return e.AsSelect().Operand(), e.AsSelect().FieldName(), true
	case isCall(e, operators.Index):
		key, ok = stringLiteral(e.AsCall().Args()[1])
		return e.AsCall().Args()[0], key, ok
	}
	return nil, "", false
}

func isPresenceTest(e ast.Expr) bool { return e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly() }

// chain returns the constant keys by which e selects from msg, or tests for the last.
func (t *tree) chain(e ast.Expr) (keys []string, ok bool) {
	if e.Kind() == ast.IdentKind {
		return nil, e.AsIdent() == ".msg" || e.AsIdent() == "msg" && !t.shadowed[e.ID()]
	}
	of, key, ok := selection(e)
	if !ok || isPresenceTest(of) {
		return nil, false
	}
	keys, ok = t.chain(of)
	return append(keys, key), ok
}
