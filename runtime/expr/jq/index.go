package jq

import (
	"iter"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Reach finishes a chain of keys that [value.Doc.Nearest] has followed.
func (r *Run) Reach(v value.Value, missing []string) (value.Value, error) {
	switch {
	case len(missing) == 0:
		return v, nil
	case isObject(v) || isNull(v):
		return value.Null, nil
	}
	return value.Null, r.expected("an object", v)
}

// Field is v.a.b for the keys a and b.
func (r *Run) Field(v value.Value, keys ...string) (value.Value, error) {
	for _, key := range keys {
		if !isObject(v) && !isNull(v) {
			return value.Null, r.expected("an object", v)
		}
		v, _ = r.open(v).Get(key)
	}
	return v, nil
}

// Index is v[key].
func (r *Run) Index(v, key value.Value) (value.Value, error) {
	switch {
	case key.Kind() < value.KindNumber:
		return value.Null, r.badIndex(v.Kind(), key)
	case isNull(v):
		return v, nil
	case isString(key):
		return r.Field(v, r.str(key))
	case isObject(key):
		from, to, err := r.sliceEnds(key)
		if err != nil {
			return value.Null, err
		}
		return r.Slice(v, from, to)
	case isArray(v) && isArray(key):
		return r.Indices(v, key)
	case isArray(v):
		i := r.whole(key, math.Trunc)
		v = r.open(v)
		if i < 0 {
			i += v.Len()
		}
		item, _ := v.Index(i)
		return item, nil
	case isString(v) && isNumber(key):
		return character(r.str(v), r.whole(key, math.Trunc)), nil
	}
	return value.Null, r.expected("an array", v)
}

// Element is item i of an array pattern.
func (r *Run) Element(v, i value.Value) (value.Value, error) {
	if !isArray(v) && !isNull(v) {
		return value.Null, r.expected("an array", v)
	}
	return r.Index(v, i)
}

func character(s string, i int) value.Value {
	if i < 0 {
		i += utf8.RuneCountInString(s)
	}
	if s = skipRunes(s, i); i < 0 || s == "" {
		return value.Null
	}
	c, _ := utf8.DecodeRuneInString(s)
	return value.String(string(c))
}

func skipRunes(s string, n int) string {
	for ; n > 0 && s != ""; n-- {
		_, size := utf8.DecodeRuneInString(s)
		s = s[size:]
	}
	return s
}

// Slice is v[from:to].
func (r *Run) Slice(v, from, to value.Value) (value.Value, error) {
	switch v.Kind() {
	case value.KindNull:
		return v, nil
	case value.KindArray:
		items := r.items(v)
		i, j, err := r.bounds(value.KindArray, len(items), from, to)
		return value.Array(items[i:j]), err
	case value.KindString:
		s := r.str(v)
		i, j, err := r.bounds(value.KindString, utf8.RuneCountInString(s), from, to)
		s = skipRunes(s, i)
		return value.String(s[:len(s)-len(skipRunes(s, j-i))]), err
	}
	return value.Null, r.expected("an array", v)
}

// SliceKey returns the element of a path that stands for [from:to].
func (r *Run) SliceKey(from, to value.Value) value.Value {
	return r.Object(value.Member{Key: "end", Value: to}, value.Member{Key: "start", Value: from})
}

func (r *Run) sliceEnds(key value.Value) (from, to value.Value, err error) {
	from, hasFrom := r.open(key).Get("start")
	to, hasTo := r.open(key).Get("end")
	if !hasFrom || !hasTo {
		err = r.expected(`"start" and "end" for slicing`, key)
	}
	return from, to, err
}

// bounds widens a slice to whole positions within a length.
func (r *Run) bounds(kind value.Kind, length int, from, to value.Value) (i, j int, err error) {
	for _, end := range [...]value.Value{from, to} {
		if !isNull(end) && !isNumber(end) {
			return 0, 0, r.badIndex(kind, end)
		}
	}
	if i = r.whole(from, math.Floor); i < 0 {
		i += length
	}
	j = r.whole(to, math.Ceil)
	if f := r.float(to); isNull(to) || math.IsNaN(f) {
		j = length
	} else if f < 0 {
		j += length
	}
	i = min(max(i, 0), length)
	return i, min(max(j, i), length), nil
}

// CheckIterable returns the error of v[], if there is one.
func (r *Run) CheckIterable(v value.Value) error {
	if isIterable(v) {
		return nil
	}
	return fail("cannot iterate over: ", r.describe(v))
}

// Values is v[]?.
func (r *Run) Values(v value.Value) iter.Seq[value.Value] {
	return func(yield func(value.Value) bool) {
		r.each(v, func(_, item value.Value) bool { return yield(item) })
	}
}

// Entries is [Run.Values] with the index or key of each.
func (r *Run) Entries(v value.Value) iter.Seq2[value.Value, value.Value] {
	return func(yield func(key, item value.Value) bool) { r.each(v, yield) }
}

func (r *Run) each(v value.Value, yield func(key, item value.Value) bool) {
	r.Enter(walkTerms) // its frames stay on the stack below yield
	defer r.Leave(walkTerms)
	if v = r.open(v); isObject(v) {
		for key, member := range v.All() {
			r.spend(2 * stepWork)
			if !yield(value.String(key), member) {
				return
			}
		}
		return
	}
	i := 0
	for item := range r.doc.Items(v) {
		r.Step()
		if !yield(integer(i), item) {
			return
		}
		i++
	}
}

// Has is has.
func (r *Run) Has(v, key value.Value) (value.Value, error) {
	var found bool
	switch {
	case isObject(v) && isString(key):
		_, found = r.open(v).Get(r.str(key))
	case isArray(v) && isNumber(key):
		_, found = r.open(v).Index(r.whole(key, math.Trunc))
	case !isNull(v):
		return r.misuse("has", v, key)
	}
	return value.Bool(found), nil
}

// Indices is indices.
func (r *Run) Indices(v, part value.Value) (value.Value, error) { return r.search("indices", v, part) }

// FirstIndex is index.
func (r *Run) FirstIndex(v, part value.Value) (value.Value, error) {
	found, err := r.search("index", v, part)
	i, _ := found.Index(0)
	return i, err
}

// LastIndex is rindex.
func (r *Run) LastIndex(v, part value.Value) (value.Value, error) {
	found, err := r.search("rindex", v, part)
	i, _ := found.Index(found.Len() - 1)
	return i, err
}

func (r *Run) search(name string, v, part value.Value) (value.Value, error) {
	var found []value.Value
	switch {
	case isNull(v):
		return v, nil
	case isArray(v):
		items, wanted := r.items(v), []value.Value{part}
		if isArray(part) {
			wanted = r.items(part)
		}
		for i := 0; len(wanted) > 0 && i+len(wanted) <= len(items); i++ {
			if slices.CompareFunc(items[i:i+len(wanted)], wanted, r.Compare) == 0 {
				found = r.Append(found, integer(i))
			}
		}
	case isString(v) && isString(part):
		s, wanted := wellFormed(r.str(v)), wellFormed(r.str(part))
		for at := 0; wanted != ""; at++ {
			i := strings.Index(s, wanted)
			if i < 0 {
				break
			}
			r.spend(len(wanted))
			at += utf8.RuneCountInString(s[:i])
			found, s = r.Append(found, integer(at)), skipRunes(s[i:], 1)
		}
	default:
		return r.misuse(name, v, part)
	}
	return value.Array(found), nil
}

// wellFormed replaces each byte that is not UTF-8.
func wellFormed(s string) string { return strings.Map(func(c rune) rune { return c }, s) }
