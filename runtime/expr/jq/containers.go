package jq

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Append adds an item to an array that is being collected.
func (r *Run) Append(items []value.Value, item value.Value) []value.Value {
	r.build(1, itemBytes)
	if items == nil {
		items = make([]value.Value, 0, 4)
	}
	return append(items, item)
}

// Array returns an array of items, which it keeps.
func (r *Run) Array(items ...value.Value) value.Value {
	r.build(len(items), itemBytes)
	return value.Array(items)
}

// Object returns an object of members, which it keeps.
func (r *Run) Object(members ...value.Member) value.Value {
	r.build(len(members), memberBytes)
	return value.Object(members)
}

// Pairs returns an object of computed keys, each followed by its value.
func (r *Run) Pairs(pairs ...value.Value) (value.Value, error) {
	members := r.newMembers(len(pairs) / 2)[:len(pairs)/2]
	for i := range slices.Backward(members) {
		key := pairs[2*i]
		if !isString(key) {
			return value.Null, r.badKey(key)
		}
		members[i] = value.Member{Key: r.str(key), Value: pairs[2*i+1]}
	}
	return value.Object(members), nil
}

// Type is type.
func (*Run) Type(v value.Value) value.Value { return value.String(v.Kind().String()) }

// Length is length.
func (r *Run) Length(v value.Value) (value.Value, error) {
	switch v.Kind() {
	case value.KindBool:
		return r.misuse("length", v)
	case value.KindNumber:
		if math.Signbit(v.Float()) {
			return r.negate(v), nil
		}
		return v, nil
	case value.KindString:
		return integer(utf8.RuneCountInString(r.str(v))), nil
	}
	return integer(r.open(v).Len()), nil
}

// Keys is keys.
func (r *Run) Keys(v value.Value) (value.Value, error) {
	if !isIterable(v) {
		return r.misuse("keys", v)
	}
	var keys []value.Value
	for key := range r.Entries(v) {
		keys = r.Append(keys, key)
	}
	return value.Array(keys), nil
}

// ToEntries is to_entries.
func (r *Run) ToEntries(v value.Value) (value.Value, error) {
	if !isIterable(v) {
		return r.misuse("keys", v)
	}
	v = r.open(v)
	n := v.Len()
	entries, members := r.newItems(n), r.newMembers(2*n)
	for key, item := range r.Entries(v) {
		members = append(members, value.Member{Key: "key", Value: key}, value.Member{Key: "value", Value: item})
		entries = append(entries, value.Object(members[len(members)-2:]))
	}
	return value.Array(entries), nil
}

// FromEntries is from_entries.
func (r *Run) FromEntries(v value.Value) (value.Value, error) {
	if err := r.CheckIterable(v); err != nil {
		return value.Null, err
	}
	members := r.newMembers(r.open(v).Len())
	for entry := range r.Values(v) {
		var key value.Value
		for _, name := range [...]string{"key", "Key", "name", "Name"} {
			var err error
			if key, err = r.Field(entry, name); err != nil {
				return value.Null, err
			}
			if Truthy(key) {
				break
			}
		}
		if !isString(key) {
			return value.Null, r.badKey(key)
		}
		member, ok := r.open(entry).Get("value")
		if !ok {
			member, _ = r.open(entry).Get("Value")
		}
		members = append(members, value.Member{Key: r.str(key), Value: member})
	}
	r.spendEach(len(members), 8*stepWork)
	return value.Object(members), nil
}

// Reverse is reverse.
func (r *Run) Reverse(v value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("reverse", v)
	}
	items := r.Extend(r.items(v))
	slices.Reverse(items)
	return value.Array(items), nil
}

// Flatten is flatten/1.
func (r *Run) Flatten(v, depth value.Value) (value.Value, error) {
	if !isIterable(v) {
		return r.misuse("flatten", v)
	}
	if !isNumber(depth) {
		return r.misuse("flatten", depth)
	}
	levels := r.float(depth)
	if levels < 0 || math.IsNaN(levels) {
		return value.Null, fail("flatten depth should not be negative: ", r.preview(value.Float(levels)))
	}
	return value.Array(r.flatten(nil, v, levels)), nil
}

func (r *Run) flatten(flat []value.Value, v value.Value, levels float64) []value.Value {
	r.Enter(walkTerms)
	defer r.Leave(walkTerms)
	for item := range r.Values(v) {
		if isArray(item) && levels != 0 {
			flat = r.flatten(flat, item, levels-1)
		} else {
			flat = r.Append(flat, item)
		}
	}
	return flat
}

// Transpose is transpose.
func (r *Run) Transpose(v value.Value) (value.Value, error) {
	rows := r.items(v)
	if !isArray(v) || slices.ContainsFunc(rows, func(row value.Value) bool { return !isArray(row) }) {
		return r.misuse("transpose", v)
	}
	var columns []value.Value
	for i, row := range rows {
		r.Step()
		for j, item := range r.items(row) {
			if j == len(columns) {
				columns = r.Append(columns, value.Array(r.newItems(len(rows))[:len(rows)]))
			}
			columns[j].Slice()[i] = item // the column is not yet shared
		}
	}
	return value.Array(columns), nil
}

// Combinations is combinations/0.
func (r *Run) Combinations(v value.Value, yield Yield) error { return r.combine(nil, v, yield) }

func (r *Run) combine(chosen []value.Value, rest value.Value, yield Yield) error {
	r.Enter(walkTerms)
	defer r.Leave(walkTerms)
	length, err := r.Length(rest)
	if err != nil {
		return err
	}
	if r.float(length) == 0 {
		return yield(value.Array(r.Extend(chosen)))
	}
	choices, err := r.Index(rest, value.Int(0))
	if err != nil {
		return err
	}
	if err := r.CheckIterable(choices); err != nil {
		return err
	}
	rest = value.Array(r.items(rest)[1:]) // only an array has an iterable first item
	for choice := range r.Values(choices) {
		if err := r.combine(append(chosen, choice), rest, yield); err != nil {
			return err
		}
	}
	return nil
}

// Walk is walk.
func (r *Run) Walk(v value.Value, f Filter, yield Yield) error {
	r.Enter(walkTerms)
	defer r.Leave(walkTerms)
	switch v.Kind() {
	case value.KindArray:
		v = r.open(v)
		items := r.newItems(v.Len())
		keep := func(item value.Value) error {
			if len(items) < cap(items) { // its room has been counted
				items = append(items, item)
			} else {
				items = r.Append(items, item)
			}
			return nil
		}
		for item := range r.Values(v) {
			if err := r.Walk(item, f, keep); err != nil {
				return err
			}
		}
		v = value.Array(items)
	case value.KindObject:
		old := r.members(v)
		members := r.newMembers(len(old))
		var key string
		keepFirst := func(member value.Value) error {
			members = append(members, value.Member{Key: key, Value: member})
			return errFound
		}
		for _, m := range old {
			key = m.Key
			if err := First(func() error { return r.Walk(m.Value, f, keepFirst) }); err != nil {
				return err
			}
		}
		v = value.Object(members)
	}
	return f(v, yield)
}

// ToStream is tostream.
func (r *Run) ToStream(v value.Value, yield Yield) error { return r.stream(nil, v, yield) }

func (r *Run) stream(path Path, v value.Value, yield Yield) error {
	r.Enter(walkTerms)
	defer r.Leave(walkTerms)
	var last Path
	for key, item := range r.Entries(v) {
		last = r.Extend(path, key)
		if err := r.stream(last, item, yield); err != nil {
			return err
		}
	}
	if last == nil {
		return yield(r.Array(value.Array(path), v))
	}
	return yield(r.Array(value.Array(last)))
}

// TakeEvent is one step of fromstream. The state is null, or an object with the
// value so far under "v" and whether it is whole under "e".
func (r *Run) TakeEvent(state, event value.Value) (value.Value, error) {
	if whole, _ := state.Get("e"); Truthy(whole) {
		state = value.Null
	}
	path, err := r.Element(event, value.Int(0))
	if err != nil {
		return value.Null, err
	}
	closing := integer(1) // the length of a path that ends a top-level value
	if r.open(event).Len() == 2 {
		leaf, _ := event.Index(1)
		target, err := r.Add(r.Array(value.String("v")), path)
		if err != nil {
			return value.Null, err
		}
		if state, err = r.SetPath(state, target, leaf); err != nil {
			return value.Null, err
		}
		closing = integer(0)
	}
	length, err := r.Length(path)
	if err != nil {
		return value.Null, err
	}
	return r.With(state, Path{value.String("e")}, value.Bool(r.Compare(length, closing) == 0))
}
