package cel

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Equal is v == w. Values of different types are unequal, except numbers.
func (v Value) Equal(w Value) Value {
	switch {
	case v.isString() && w.isString():
		return Bool(v.text() == w.text())
	case v.Failed():
		return v
	case w.Failed():
		return w
	}
	return Bool(equal(v, w, 0))
}

// Is is v == w, for values that have not failed.
func (v Value) Is(w Value) bool {
	if v.isString() && w.isString() {
		return v.text() == w.text()
	}
	return equal(v, w, 0)
}

// NotEqual is v != w.
func (v Value) NotEqual(w Value) Value { return v.Equal(w).Not() }

func equal(v, w Value, depth int) bool {
	k := v.kind()
	switch {
	case k != w.kind() && (!v.isNumber() || !w.isNumber()):
		return false
	case k == kindString || k == kindType:
		return v.text() == w.text()
	case k == kindList || k == kindMap:
		return equalContainers(v.atDepth(depth), w.atDepth(depth), depth+1)
	case k == kindNull:
		return true
	}
	order, ok := compare(v, w)
	return ok && order == 0
}

// atDepth keeps a recursive walk through a deep body linear.
func (v Value) atDepth(depth int) Value {
	if depth == value.LazyDepth {
		v.json = v.json.Expand()
	}
	return v
}

func equalContainers(v, w Value, depth int) bool {
	if v.kind() == kindList {
		a, b := v.slice(), w.slice()
		if len(a) != len(b) {
			return false
		}
		for i := range a {
			if !equal(a[i], b[i], depth) {
				return false
			}
		}
		return true
	}
	a, b := v.entries(), w.entries()
	if len(a.keys) != len(b.keys) {
		return false
	}
	for i, key := range a.keys {
		if other, ok := b.find(key); !ok || !equal(a.items[i], other, depth) {
			return false
		}
	}
	return true
}

// Less is v < w.
func (v Value) Less(w Value) Value { return ordered("<", v, w, -1, -1) }

// LessEqual is v <= w.
func (v Value) LessEqual(w Value) Value { return ordered("<=", v, w, -1, 0) }

// Greater is v > w.
func (v Value) Greater(w Value) Value { return ordered(">", v, w, 1, 1) }

// GreaterEqual is v >= w.
func (v Value) GreaterEqual(w Value) Value { return ordered(">=", v, w, 0, 1) }

// ordered reports whether comparing v with w gives low or high.
func ordered(operator string, v, w Value, low, high int) Value {
	if v.box == nil && w.box == &intBox { // the usual case: a number of the body and an int literal
		if n, ok := v.json.Int(); ok {
			order := cmp.Compare(n, w.int())
			return Bool(order == low || order == high)
		}
	}
	if order, ok := compare(v, w); ok {
		return Bool(order == low || order == high)
	}
	if _, sortable := compare(v, v); v.isNaN() && !w.Failed() || sortable && w.isNaN() {
		return Bool(false)
	}
	return mismatch(operator, v, w)
}

func compare(v, w Value) (order int, ok bool) {
	if v.isNumber() && w.isNumber() {
		return compareNumbers(v, w)
	}
	if v.kind() != w.kind() {
		return 0, false
	}
	switch v.kind() {
	case kindString, kindBytes:
		return strings.Compare(v.text(), w.text()), true
	case kindBool:
		return cmp.Compare(v.bit(), w.bit()), true
	case kindDuration:
		return cmp.Compare(v.int(), w.int()), true
	case kindTimestamp:
		return v.time().Compare(w.time()), true
	}
	return 0, false
}

func (v Value) bit() int64 {
	if v.IsTrue() {
		return 1
	}
	return 0
}

// compareNumbers is exact for integers, also those of a message. A computed
// double meets an int as a double does. NaN has no order.
func compareNumbers(v, w Value) (order int, ok bool) {
	if v.box != &uintBox && w.box != &uintBox {
		if a, ok := v.json.Int(); ok {
			if b, ok := w.json.Int(); ok {
				return cmp.Compare(a, b), true
			}
		}
	}
	f, g := v.float(), w.float()
	if f != g || (v.computed() || w.computed()) && !v.untouched() && !w.untouched() {
		return cmp.Compare(f, g), !math.IsNaN(f) && !math.IsNaN(g)
	}
	return value.CompareNumbers(v.number(), w.number()), true
}

// untouched reports whether v is a number of the message, which keeps its digits.
func (v Value) untouched() bool {
	if v.box != nil {
		return false
	}
	if _, ok := v.json.Digits(); ok {
		return true
	}
	_, ok := v.json.Int()
	return ok
}

func (v Value) computed() bool { return v.kind() == kindDouble && !v.untouched() }

func (v Value) number() value.Value {
	if v.box == &uintBox && v.int() < 0 {
		return value.Number(strconv.FormatUint(v.uint(), 10))
	}
	return v.json
}

// integer returns a number of the message that is written as an integer of 64
// bits as an int or uint, and anything else as it is.
func (v Value) integer() Value {
	if v.box != nil {
		return v
	}
	if n, ok := v.json.Int(); ok {
		return Int(n)
	}
	if digits, ok := v.json.Digits(); ok && len(digits) >= 19 {
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
			return Uint(n)
		}
	}
	return v
}
