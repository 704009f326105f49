package jq

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Compare orders any two values. NaN is less than every number, itself included.
func (r *Run) Compare(a, b value.Value) int {
	r.spend(stepWork / 2)
	if a.Kind() != b.Kind() {
		return cmp.Compare(a.Kind(), b.Kind())
	}
	switch a.Kind() {
	case value.KindNull:
		return 0
	case value.KindBool:
		return cmp.Compare(rank(a.Bool()), rank(b.Bool()))
	case value.KindNumber:
		return r.compareNumbers(a, b)
	case value.KindString:
		return strings.Compare(r.str(a), r.str(b))
	}
	r.Enter(walkTerms)
	defer r.Leave(walkTerms)
	if isArray(a) {
		return slices.CompareFunc(r.items(a), r.items(b), r.Compare)
	}
	left, right := r.members(a), r.members(b)
	r.spendEach(min(len(left), len(right)), stepWork)
	if c := slices.CompareFunc(left, right, func(x, y value.Member) int { return strings.Compare(x.Key, y.Key) }); c != 0 {
		return c
	}
	return slices.CompareFunc(left, right, func(x, y value.Member) int { return r.Compare(x.Value, y.Value) })
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (r *Run) compareNumbers(a, b value.Value) int {
	if x, y, ok := smallInts(a, b); ok {
		return cmp.Compare(x, y)
	}
	x, y := r.float(a), r.float(b)
	if math.IsNaN(x) {
		return -1
	}
	if x == y && isInteger(a) && isInteger(b) {
		return value.CompareNumbers(a, b)
	}
	return cmp.Compare(x, y)
}

// Contains is contains.
func (r *Run) Contains(v, part value.Value) (value.Value, error) {
	if v.Kind() != part.Kind() || v.Bool() != part.Bool() {
		return r.misuse("contains", computed(v), computed(part))
	}
	return value.Bool(r.contains(v, part)), nil
}

// Inside is inside.
func (r *Run) Inside(part, v value.Value) (value.Value, error) { return r.Contains(v, part) }

func (r *Run) contains(v, part value.Value) bool {
	r.Enter(walkTerms)
	defer r.Leave(walkTerms)
	switch {
	case v.Kind() != part.Kind():
		return false
	case isString(v):
		return strings.Contains(r.str(v), r.str(part))
	case isArray(v):
		items := r.items(v)
		for _, wanted := range r.items(part) {
			if !slices.ContainsFunc(items, func(item value.Value) bool { return r.contains(item, wanted) }) {
				return false
			}
		}
		return true
	case isObject(v):
		for _, wanted := range r.members(part) {
			if member, ok := r.open(v).Get(wanted.Key); !ok || !r.contains(member, wanted.Value) {
				return false
			}
		}
		return true
	}
	return r.Compare(v, part) == 0
}

type keyed struct{ key, item value.Value }

// sorted pairs the items of v with keys, which is an array as long, in key order.
func (r *Run) sorted(v, keys value.Value) []keyed {
	items := r.items(v)
	r.build(len(items), 2*itemBytes)
	pairs := make([]keyed, len(items))
	for i, key := range r.items(keys) {
		pairs[i] = keyed{computed(key), items[i]}
	}
	slices.SortStableFunc(pairs, func(a, b keyed) int { return r.Compare(a.key, b.key) })
	return pairs
}

func (r *Run) sort(v, keys value.Value) value.Value {
	pairs := r.sorted(v, keys)
	items := r.newItems(len(pairs))
	for _, p := range pairs {
		items = append(items, p.item)
	}
	return value.Array(items)
}

// group returns the runs of items that have one key, each passed through pick.
func (r *Run) group(v, keys value.Value, pick func([]value.Value) value.Value) value.Value {
	pairs := r.sorted(v, keys)
	items := r.newItems(len(pairs))
	var groups []value.Value
	from := 0
	for i, p := range pairs {
		items = append(items, p.item)
		if i+1 == len(pairs) || r.Compare(pairs[from].key, pairs[i+1].key) != 0 {
			groups, from = r.Append(groups, pick(items[from:])), i+1
		}
	}
	return value.Array(groups)
}

func head(items []value.Value) value.Value { return items[0] }

// extreme returns the first item with the least key, or the last with the greatest.
func (r *Run) extreme(v, keys value.Value, least bool) value.Value {
	best, all := 0, r.items(keys)
	for i := 1; i < len(all); i++ {
		if (r.Compare(all[best], all[i]) > 0) == least {
			best = i
		}
	}
	item, _ := r.open(v).Index(best)
	return item
}

// Sort is sort.
func (r *Run) Sort(v value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("sort", v)
	}
	return r.sort(v, v), nil
}

// Unique is unique.
func (r *Run) Unique(v value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("unique", v)
	}
	return r.group(v, v, head), nil
}

// Min is min.
func (r *Run) Min(v value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("min", v)
	}
	return r.extreme(v, v, true), nil
}

// Max is max.
func (r *Run) Max(v value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("max", v)
	}
	return r.extreme(v, v, false), nil
}

// SortBy is sort_by, given the key of each item.
func (r *Run) SortBy(v, keys value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("sort_by", v, keys)
	}
	return r.sort(v, keys), nil
}

// GroupBy is group_by, given the key of each item.
func (r *Run) GroupBy(v, keys value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("group_by", v, keys)
	}
	return r.group(v, keys, value.Array), nil
}

// UniqueBy is unique_by, given the key of each item.
func (r *Run) UniqueBy(v, keys value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("unique_by", v, keys)
	}
	return r.group(v, keys, head), nil
}

// MinBy is min_by, given the key of each item.
func (r *Run) MinBy(v, keys value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("min_by", v, keys)
	}
	return r.extreme(v, keys, true), nil
}

// MaxBy is max_by, given the key of each item.
func (r *Run) MaxBy(v, keys value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("max_by", v, keys)
	}
	return r.extreme(v, keys, false), nil
}

// Bsearch is bsearch.
func (r *Run) Bsearch(v, target value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("bsearch", v, target)
	}
	i, found := slices.BinarySearchFunc(r.items(v), target, r.Compare)
	if !found {
		i = -1 - i
	}
	return integer(i), nil
}
