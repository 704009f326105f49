package jq

import (
	"reflect"
	"slices"

	"github.com/itchyny/gojq"
)

// gojq's tree has no positions. So its calls, fields and loops are paired off
// with the tokens that spell them, and a query stands on the line of its first.

// locate notes where the queries of the current source stand.
func (l *lowerer) locate(query *gojq.Query, place func(offset int) string) {
	if place == nil || l.src.module == nil && place(0) == place(max(l.src.whole().To-1, 0)) {
		return
	}
	w := tokenWalk{src: l.src, found: func(q *gojq.Query, offset int) { l.queryPlaces[q] = place(offset) }}
	w.walk(reflect.ValueOf(query))
}

type tokenWalk struct {
	src     *source
	next    int           // the first token that has not been passed
	waiting []*gojq.Query // those that have had no token yet
	found   func(q *gojq.Query, offset int)
}

// walk goes by reflection, since the tree has no visitor. Its fields are in the order of the text.
func (w *tokenWalk) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			w.walk(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			w.walk(v.Field(i))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			w.visit(v)
		}
	}
}

func (w *tokenWalk) visit(v reflect.Value) {
	switch n := v.Interface().(type) {
	case *gojq.Query:
		w.walk(reflect.ValueOf(n.FuncDefs))
		before := len(w.waiting)
		w.waiting = append(w.waiting, n)
		w.walk(reflect.ValueOf(n.Term))
		w.walk(reflect.ValueOf(n.Left))
		w.walk(reflect.ValueOf(n.Right))
		w.waiting = w.waiting[:min(before, len(w.waiting))]
		return
	case *gojq.FuncDef: // its body may have no token to go by
		isDef := func(t token) bool { return t.text == "def" }
		if i := slices.IndexFunc(w.src.tokens[w.next:], isDef); i >= 0 && w.src.tokenText(w.next+i+1) == n.Name {
			w.next += i + 1
			w.found(n.Body, w.src.tokens[w.next].at.From)
		}
	case *gojq.Func:
		w.pass(n.Name)
	case *gojq.Index:
		if n.Name != "" {
			w.pass("." + n.Name)
		}
	case *gojq.Reduce:
		w.pass("reduce")
	case *gojq.Foreach:
		w.pass("foreach")
	}
	w.walk(v.Elem())
}

// pass moves on to the next token with a text, if one is near.
func (w *tokenWalk) pass(text string) {
	const near = 1000
	for i := w.next; i < min(len(w.src.tokens), w.next+near); i++ {
		isKey := text[0] != '.' && w.src.tokenText(i+1) == ":"
		if w.src.tokens[i].text != text || isKey || w.src.tokenText(i-1) == "def" || w.src.tokenText(i-1) == "as" {
			continue
		}
		for _, q := range w.waiting {
			w.found(q, w.src.tokens[i].at.From)
		}
		w.next, w.waiting = i+1, nil
		return
	}
}

// mark gives n a place, unless it has one. Nodes that cost nothing are shared, and get none.
func (l *lowerer) mark(n node, place string) {
	if place == "" || l.placeOf[n] != "" {
		return
	}
	switch n := n.(type) {
	case *identity, *empty, *iterate, *literal, *read:
		return
	case *pipe: // chain may take it apart
		l.mark(n.left, place)
		l.mark(n.right, place)
	}
	l.placeOf[n] = place
}

// at makes the place of n current, if it has one, and returns what restores the one before.
func (g *generator) at(n node) (restore func()) {
	outer := g.place
	if place := g.placeOf[n]; place != "" {
		g.place = place
	}
	return func() { g.place = outer }
}

// resuming returns k with the current place, which is its own and not that of the node that feeds it.
func (g *generator) resuming(k sink) sink {
	take, own := k.take, g.place
	k.take = func(o operand) {
		feeding := g.place
		g.place = own
		take(o)
		g.place = feeding
	}
	return k
}
