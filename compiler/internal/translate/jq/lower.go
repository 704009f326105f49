package jq

import (
	"cmp"
	"slices"

	"github.com/itchyny/gojq"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/expr/jq/interpreter"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxProblems is where unknown names stop being looked up.
const maxProblems = 100

// A program is a lowered query.
type program struct {
	src  *source
	root node
	refs []*variable // by slot
	// message is $msg, and messageFields what is read of it. They are nil if nothing is.
	message       *variable
	messageFields []string
	counts        counter
	needs         translate.Needs
	problems      []translate.Problem
	traits

	modules []*module
	linked  string // the definitions that it uses of those
	// start is FILE:LINE of the program, and placeOf has that of nodes if there are several lines.
	start   string
	placeOf map[node]string
}

// traits are what a part of a program can make true of all of it.
type traits struct {
	interpreted string
	halts       bool // it may stop without failing, half-way through an output
	retries     bool // it has ?//, which catches errors from all that follows
}

// A lowerer turns gojq's tree into nodes.
type lowerer struct {
	program
	request     translate.Request
	fold        bool
	scope       []name
	functions   []*function
	uses        map[string]int // how often each name has been met in the current source
	queryPlaces map[*gojq.Query]string

	messageReads int // of $msg
	definitions  []*definition
	called       *[]*definition // by what is being lowered
	opened       []int          // the files of the modules being read
	incomplete   bool           // a module could not be read, so names cannot be resolved
}

func lower(src *source, query *gojq.Query, req translate.Request) *program {
	l := &lowerer{
		program: program{src: src, needs: translate.Needs{}, placeOf: map[node]string{}},
		request: req, fold: !req.NoFold, uses: map[string]int{}, queryPlaces: map[*gojq.Query]string{},
	}
	for i, s := range src.slots {
		v := &variable{s.Name}
		l.refs, l.scope = append(l.refs, v), append(l.scope, name{text: interpreter.Variable(i), variable: v})
	}
	l.message = &variable{messageVariable}
	l.scope = append(l.scope, name{text: messageVariable, variable: l.message})
	l.importAll(query.Imports)
	if l.incomplete {
		return &l.program
	}
	if req.Place != nil {
		l.start = req.Place(0)
	}
	l.locate(query, req.Place)
	l.called = new([]*definition)
	root := l.query(query)
	l.root = l.link(root, *l.called)
	l.findMessageFields()
	l.counts = newCounter(l.functions)
	return &l.program
}

func (l *lowerer) unsupported(construct string) node {
	l.interpreted = cmp.Or(l.interpreted, construct)
	return nothing
}

func (l *lowerer) query(q *gojq.Query) node {
	defer l.restoreScope(len(l.scope))
	var defined []*function
	for _, def := range q.FuncDefs {
		defined = append(defined, l.function(def))
	}
	n := l.operation(q)
	l.mark(n, l.queryPlaces[q])
	for _, f := range slices.Backward(defined) {
		n = &define{function: f, rest: n}
	}
	return n
}

// queryOr lowers a query that may be absent.
func (l *lowerer) queryOr(q *gojq.Query, absent node) node {
	if q == nil {
		return absent
	}
	return l.query(q)
}

var operatorFunctions = []string{"_assign", "_modify", "_add", "_subtract", "_multiply", "_divide", "_modulo", "_alternative"}

var arithmetic = map[gojq.Operator]string{
	gojq.OpAdd: "Add", gojq.OpSub: "Subtract", gojq.OpMul: "Multiply", gojq.OpDiv: "Divide", gojq.OpMod: "Modulo",
	gojq.OpUpdateAdd: "Add", gojq.OpUpdateSub: "Subtract", gojq.OpUpdateMul: "Multiply", gojq.OpUpdateDiv: "Divide", gojq.OpUpdateMod: "Modulo",
}

func (l *lowerer) operation(q *gojq.Query) node {
	if q.Term != nil {
		return l.term(q.Term, q.Term.SuffixList)
	}
	if len(q.Patterns) > 0 {
		return &bind{pattern: l.patterns(l.query(q.Left), q.Patterns), body: l.query(q.Right)}
	}
	left, right := l.query(q.Left), l.query(q.Right)
	l.demand(operandNeeds[q.Op], left, right)
	switch q.Op {
	case gojq.OpPipe:
		l.demandParsed(left, right)
		return chain(left, right)
	case gojq.OpComma:
		if c, ok := left.(*comma); ok {
			return both(append(c.items, right)...)
		}
		return both(left, right)
	case gojq.OpAlt:
		return &alternative{left: left, right: right}
	case gojq.OpAnd, gojq.OpOr:
		return &logic{and: q.Op == gojq.OpAnd, left: left, right: right}
	case gojq.OpEq, gojq.OpNe, gojq.OpLt, gojq.OpLe, gojq.OpGt, gojq.OpGe:
		return &compare{operator: q.Op.String(), left: left, right: right}
	case gojq.OpAdd, gojq.OpSub, gojq.OpMul, gojq.OpDiv, gojq.OpMod:
		return method(arithmetic[q.Op], fallible, left, right)
	case gojq.OpModify:
		return &modify{target: left, update: right}
	}
	return let("operand", right, func(x node) node {
		switch q.Op {
		case gojq.OpAssign:
			return &assign{target: left, value: x, path: constantPath(q.Left.Term)}
		case gojq.OpUpdateAlt:
			return &modify{target: left, update: &alternative{left: dot, right: x}}
		}
		return &modify{target: left, update: method(arithmetic[q.Op], fallible, dot, x)}
	})
}

// term lowers t with suffixes in place of its own.
func (l *lowerer) term(t *gojq.Term, suffixes []*gojq.Suffix) node {
	if len(suffixes) == 0 {
		return l.primary(t)
	}
	before, suffix := suffixes[:len(suffixes)-1], suffixes[len(suffixes)-1]
	if !suffix.Optional {
		return l.suffix(l.term(t, before), suffix)
	}
	if n := len(before) - 1; n >= 0 && !before[n].Optional { // ? covers only the suffix before it
		return chain(l.term(t, before[:n]), attempt(l.suffix(dot, before[n])))
	}
	return attempt(l.term(t, before))
}

// attempt is body?, without making an error where a test will do.
func attempt(body node) node {
	if body == each {
		return &iterate{optional: true}
	}
	if f, ok := body.(*field); ok && f.target == dot && len(f.keys) == 1 {
		return when(isKind(value.KindObject, value.KindNull), body, nothing)
	}
	return &try{body: body}
}

func (l *lowerer) suffix(target node, s *gojq.Suffix) node {
	switch x := s.Index; {
	case s.Iter:
		return chain(target, each)
	case x.Name != "":
		return member(target, text(x.Name))
	case x.Str != nil:
		return member(target, l.interpolation(x.Str, "@text"))
	case x.IsSlice:
		n := &slice{target: target, from: l.queryOr(x.Start, null), to: l.queryOr(x.End, null)}
		l.demand(translate.NeedsText, n.from, n.to)
		return n
	default:
		return member(target, l.query(x.Start))
	}
}

func (l *lowerer) primary(t *gojq.Term) node {
	if v, ok := constantOf(t); ok {
		return constant(v)
	}
	switch t.Type {
	case gojq.TermTypeIdentity:
		return dot
	case gojq.TermTypeRecurse:
		return l.call("recurse")
	case gojq.TermTypeNull:
		return null
	case gojq.TermTypeTrue:
		return yes
	case gojq.TermTypeFalse:
		return no
	case gojq.TermTypeIndex:
		return l.suffix(dot, &gojq.Suffix{Index: t.Index})
	case gojq.TermTypeFunc:
		args := make([]node, len(t.Func.Args))
		for i, arg := range t.Func.Args {
			args[i] = l.query(arg)
		}
		if len(args) > 0 && slices.Contains([]string{"limit", "nth", "range", "skip"}, t.Func.Name) {
			l.demand(translate.NeedsNumber, args[0])
		}
		return l.call(t.Func.Name, args...)
	case gojq.TermTypeObject:
		return l.object(t.Object)
	case gojq.TermTypeArray:
		return l.array(t.Array)
	case gojq.TermTypeUnary:
		name := "Negate"
		if t.Unary.Op == gojq.OpAdd {
			name = "Plus"
		}
		return method(name, fallible, l.term(t.Unary.Term, t.Unary.Term.SuffixList))
	case gojq.TermTypeFormat:
		if t.Str == nil {
			return l.format(t.Format)
		}
		return l.interpolation(t.Str, t.Format)
	case gojq.TermTypeString:
		return l.interpolation(t.Str, "@text")
	case gojq.TermTypeIf:
		return l.branch(t.If.Cond, t.If.Then, t.If.Elif, t.If.Else)
	case gojq.TermTypeTry:
		if t.Try.Catch == nil {
			return attempt(l.query(t.Try.Body))
		}
		return &try{body: l.query(t.Try.Body), handler: l.query(t.Try.Catch)}
	case gojq.TermTypeReduce:
		defer l.restoreScope(len(l.scope))
		r := t.Reduce
		return &fold{start: l.query(r.Start), pattern: l.patterns(l.query(r.Query), r.Patterns), update: l.query(r.Update)}
	case gojq.TermTypeForeach:
		defer l.restoreScope(len(l.scope))
		f := t.Foreach
		return &fold{start: l.query(f.Start), pattern: l.patterns(l.query(f.Query), f.Patterns), update: l.query(f.Update), extract: l.queryOr(f.Extract, dot)}
	case gojq.TermTypeLabel:
		defer l.restoreScope(len(l.scope))
		n := &label{name: t.Label.Ident}
		l.scope = append(l.scope, name{text: "*" + n.name, label: n})
		n.body = l.query(t.Label.Body)
		return n
	case gojq.TermTypeBreak:
		n, ok := l.lookup("*" + t.Break)
		if !ok {
			l.problems = append(l.problems, translate.Problem{
				At: l.src.find(t.Break, 0, 0), Message: "unknown label " + t.Break, Help: "break must stand inside label " + t.Break + " | ...",
			})
		}
		return &leave{label: n.label}
	}
	return l.query(t.Query)
}

func (l *lowerer) branch(condition, then *gojq.Query, more []*gojq.IfElif, otherwise *gojq.Query) node {
	if len(more) == 0 {
		return when(l.query(condition), l.query(then), l.queryOr(otherwise, dot))
	}
	return when(l.query(condition), l.query(then), l.branch(more[0].Cond, more[0].Then, more[1:], otherwise))
}

// futile reports what is valid jq, and can never work.
func (l *lowerer) futile(at translate.Span, message, help string) {
	l.problems = append(l.problems, translate.Problem{At: at, Warning: true, Futile: true, Message: message, Help: help})
}
