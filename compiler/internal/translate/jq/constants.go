package jq

import (
	"github.com/itchyny/gojq"

	"github.com/hikyakuc/hikyakuc/runtime/expr/jq"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// constantOf returns a number, with its sign, or a plain string. It ignores t's suffixes.
func constantOf(t *gojq.Term) (value.Value, bool) {
	switch {
	case t.Type == gojq.TermTypeNumber:
		return jq.ParseNumber(t.Number)
	case t.Type == gojq.TermTypeString && t.Str.Queries == nil:
		return value.String(t.Str.Str), true
	case t.Type == gojq.TermTypeUnary && t.Unary.Term.Type == gojq.TermTypeNumber && len(t.Unary.Term.SuffixList) == 0:
		return jq.ParseNumber(t.Unary.Op.String() + t.Unary.Term.Number)
	}
	return value.Null, false
}

// constantPath returns the path that t spells, or nil.
func constantPath(t *gojq.Term) []value.Value {
	if t == nil {
		return nil
	}
	var path []value.Value
	suffixes := t.SuffixList
	if t.Type == gojq.TermTypeIndex {
		suffixes = append([]*gojq.Suffix{{Index: t.Index}}, suffixes...)
	} else if t.Type != gojq.TermTypeQuery {
		return nil
	} else if path = constantPath(t.Query.Term); path == nil {
		return nil
	}
	for _, s := range suffixes {
		key, ok := constantKey(s.Index)
		if !ok {
			return nil
		}
		path = append(path, key)
	}
	return path
}

func constantKey(x *gojq.Index) (value.Value, bool) {
	of := func(q *gojq.Query) (value.Value, bool) {
		if q == nil || q.Term == nil || len(q.Term.SuffixList) > 0 {
			return value.Null, q == nil
		}
		return constantOf(q.Term)
	}
	switch {
	case x == nil:
		return value.Null, false
	case x.Name != "":
		return value.String(x.Name), true
	case x.Str != nil:
		return value.String(x.Str.Str), x.Str.Queries == nil
	case !x.IsSlice:
		return of(x.Start)
	}
	from, fromKnown := of(x.Start)
	to, toKnown := of(x.End)
	return new(jq.Run).SliceKey(from, to), fromKnown && toKnown
}
