package cel

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// List returns a list of items, which it keeps, or the first that is an error.
func List(items ...Value) Value {
	weight := 0
	for _, item := range items {
		if item.Failed() {
			return item
		}
		if weight += item.weight(); weight > maxBytes {
			return tooLarge()
		}
	}
	return Value{box: &box{kind: kindList, items: items, weight: weight}}
}

// Map returns a map of keys and values given in turn. Of equal keys, the last wins.
func Map(pairs ...Value) Value {
	m := &box{kind: kindMap}
	for pair := range slices.Chunk(pairs, 2) {
		key, item := pair[0].key(), pair[1]
		if !key.isKey() || item.Failed() {
			return mismatch("map entry", key, item)
		}
		if m.weight += key.weight() + item.weight(); m.weight > maxBytes {
			return tooLarge()
		}
		if i, found := slices.BinarySearchFunc(m.keys, key, compareKeys); found {
			m.keys[i], m.items[i] = key, item
		} else {
			m.keys, m.items = slices.Insert(m.keys, i, key), slices.Insert(m.items, i, item)
		}
	}
	return Value{box: m}
}

// key returns a number of the message as a double, or as an int or uint where
// a double is too coarse for it.
func (v Value) key() Value {
	if !v.untouched() {
		return v
	}
	if n := v.integer(); n.box != nil && math.Abs(v.float()) >= 1<<53 {
		return n
	}
	return Double(v.float())
}

func (v Value) isKey() bool {
	return v.isString() || v.kind() == kindBool || v.isNumber() && !v.isNaN()
}

// compareKeys orders keys by the name of their type, then by value.
func compareKeys(a, b Value) int {
	order, _ := compare(a, b)
	return cmp.Or(strings.Compare(a.kind().String(), b.kind().String()), order)
}

// slice returns the items of a list.
func (v Value) slice() []Value {
	if v.box != nil {
		return v.box.items
	}
	var items []Value
	for item := range v.json.Items() {
		items = append(items, Value{json: item})
	}
	return items
}

// entries returns a map with its keys and items laid out.
func (v Value) entries() *box {
	if v.box != nil {
		return v.box
	}
	m := &box{kind: kindMap}
	for key, item := range v.json.All() {
		m.keys, m.items = append(m.keys, String(key)), append(m.items, Value{json: item})
	}
	return m
}

// find looks a key up in a map. A number also finds an int or uint of its value.
func (m *box) find(key Value) (Value, bool) {
	if key = key.key(); !key.isKey() {
		return Value{}, false
	}
	i, found := slices.BinarySearchFunc(m.keys, key, compareKeys)
	if !found && key.isWhole() {
		for _, other := range [...]Value{key.ToInt(), key.ToUint()} {
			if !found && !other.Failed() {
				i, found = slices.BinarySearchFunc(m.keys, other, compareKeys)
			}
		}
	}
	if !found {
		return Value{}, false
	}
	return m.items[i], true
}

func (v Value) isWhole() bool { return v.isNumber() && v.float() == math.Trunc(v.float()) }

func (v Value) find(key Value) (Value, bool) {
	if v.box != nil {
		return v.box.find(key)
	}
	if !key.isString() {
		return Value{}, false
	}
	item, ok := v.json.Get(key.text())
	return Value{json: item}, ok
}

// Field is v.name or v["name"], for a name written in the expression.
func (v Value) Field(name string) Value {
	if k := v.kind(); k != kindMap && k != kindNull {
		return mismatch("field selection", v)
	}
	if item, ok := v.find(String(name)); ok {
		return item
	}
	return missing(name)
}

// Has is has(v.name): false on a scalar, and an error on a list.
func (v Value) Has(name string) Value {
	switch v.kind() {
	case kindMap:
		_, ok := v.find(String(name))
		return Bool(ok)
	case kindList, kindError:
		return mismatch("has", v)
	}
	return Bool(false)
}

// Index is v[key].
func (v Value) Index(key Value) Value {
	switch {
	case v.kind() == kindMap && !key.Failed():
		if item, ok := v.find(key); ok {
			return item
		}
		return missing("")
	case v.kind() != kindList || !key.isWhole():
		return mismatch("[]", v, key)
	case key.float() < 0 || key.float() > math.MaxInt32:
		return outOfRange()
	}
	i := int(key.float())
	if v.box != nil && i < len(v.box.items) {
		return v.box.items[i]
	}
	if item, ok := v.json.Index(i); ok {
		return Value{json: item}
	}
	return outOfRange()
}

// In is v in w.
func (v Value) In(w Value) Value {
	switch {
	case v.Failed():
		return v
	case w.kind() == kindMap:
		_, ok := w.find(v)
		return Bool(ok)
	case w.kind() != kindList:
		return mismatch("in", v, w)
	case v.isString():
		v = String(v.text()) // unescape it once
	}
	for item := range w.Items() {
		if equal(v, item, 0) {
			return Bool(true)
		}
	}
	return Bool(false)
}

// Among is v in a list of strings, which are sorted.
func (v Value) Among(sorted []string) Value {
	if v.Failed() {
		return v
	}
	_, found := slices.BinarySearch(sorted, v.text())
	return Bool(found && v.isString())
}

// Size is size(v).
func (v Value) Size() Value {
	switch v.kind() {
	case kindString:
		return Int(Length(v.text()))
	case kindBytes:
		return Int(int64(len(v.text())))
	case kindList, kindMap:
		if v.box != nil {
			return Int(int64(len(v.box.items)))
		}
		return Int(int64(v.json.Len()))
	}
	return mismatch("size", v)
}

// Length is the size of a string, in code points.
func Length(s string) int64 { return int64(utf8.RuneCountInString(s)) }
