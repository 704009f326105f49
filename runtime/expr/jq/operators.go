package jq

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"unsafe"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// growable is the length from which the result of + is given room to grow.
const growable = 32

func smallInts(a, b value.Value) (x, y int64, ok bool) {
	if x, ok = a.Int(); ok {
		y, ok = b.Int()
	}
	return x, y, ok
}

// Add is a + b.
func (r *Run) Add(a, b value.Value) (value.Value, error) {
	switch {
	case isNull(a):
		return computed(b), nil
	case isNull(b):
		return computed(a), nil
	case a.Kind() != b.Kind():
	case isNumber(a):
		return r.addNumbers(a, b), nil
	case isString(a):
		return r.addStrings(a.Text(), b.Text()), nil
	case isArray(a):
		return r.addArrays(r.items(a), r.items(b)), nil
	case isObject(a):
		return r.merge(a, b, false), nil
	}
	return r.mismatch("add", a, b)
}

func (r *Run) addNumbers(a, b value.Value) value.Value {
	if x, y, ok := smallInts(a, b); ok && (x+y > x) == (y > 0) {
		return value.Int(x + y)
	}
	if isInteger(a) && isInteger(b) {
		return r.ofBig(new(big.Int).Add(r.big(a), r.big(b)))
	}
	return value.Float(r.float(a) + r.float(b))
}

// addArrays appends in place if a is the latest result in a buffer with room.
// Earlier results are shorter, so none of them sees the change. This keeps a
// loop that adds to an array linear.
func (r *Run) addArrays(a, b []value.Value) value.Value {
	size := len(a) + len(b)
	if len(a) < growable {
		return value.Array(append(append(r.newItems(size), a...), b...))
	}
	buf, grown := r.arrays[&a[0]]
	if len(buf) != len(a) || cap(buf) < size {
		if grown {
			size += size / 2
		}
		buf = append(r.newItems(size), a...)
	}
	if r.arrays == nil {
		r.arrays = map[*value.Value][]value.Value{}
	}
	buf = append(buf, b...)
	r.arrays[&buf[0]] = buf
	return value.Array(buf)
}

// addStrings is addArrays for text.
func (r *Run) addStrings(a, b string) value.Value {
	size := len(a) + len(b)
	if len(a) < 16*growable {
		r.build(size, 1)
		return value.String(a + b)
	}
	buf, grown := r.texts[unsafe.StringData(a)]
	if len(buf) != len(a) || cap(buf) < size {
		if grown {
			size += size / 2
		}
		r.build(size, 1)
		buf = append(make([]byte, 0, size), a...)
	}
	if r.texts == nil {
		r.texts = map[*byte][]byte{}
	}
	buf = append(buf, b...)
	r.texts[&buf[0]] = buf
	return value.String(value.View(buf))
}

// merge unites two objects, and if deep is set, objects under one key in both.
func (r *Run) merge(a, b value.Value, deep bool) value.Value {
	r.Enter(walkTerms)
	defer r.Leave(walkTerms)
	left, right := r.members(a), r.members(b)
	merged := r.newMembers(len(left) + len(right))
	for _, m := range right {
		for len(left) > 0 && left[0].Key < m.Key {
			merged, left = append(merged, left[0]), left[1:]
		}
		if len(left) > 0 && left[0].Key == m.Key {
			if deep && isObject(left[0].Value) && isObject(m.Value) {
				m.Value = r.merge(left[0].Value, m.Value, true)
			}
			left = left[1:]
		}
		merged = append(merged, m)
	}
	return value.Object(append(merged, left...))
}

// Subtract is a - b.
func (r *Run) Subtract(a, b value.Value) (value.Value, error) {
	if x, y, ok := smallInts(a, b); ok && (x-y < x) == (y > 0) {
		return value.Int(x - y), nil
	}
	switch {
	case isInteger(a) && isInteger(b):
		return r.ofBig(new(big.Int).Sub(r.big(a), r.big(b))), nil
	case isNumber(a) && isNumber(b):
		return value.Float(r.float(a) - r.float(b)), nil
	case isArray(a) && isArray(b):
		var kept []value.Value
		unwanted := r.items(b)
		for _, item := range r.items(a) {
			if !slices.ContainsFunc(unwanted, func(u value.Value) bool { return r.Compare(item, u) == 0 }) {
				kept = r.Append(kept, item)
			}
		}
		return value.Array(kept), nil
	}
	return r.mismatch("subtract", a, b)
}

// Multiply is a * b.
func (r *Run) Multiply(a, b value.Value) (value.Value, error) {
	if x, y, ok := smallInts(a, b); ok && math.Abs(float64(x)*float64(y)) < 1<<62 {
		return value.Int(x * y), nil
	}
	switch {
	case isInteger(a) && isInteger(b):
		return r.ofBig(new(big.Int).Mul(r.big(a), r.big(b))), nil
	case isNumber(a) && isNumber(b):
		return value.Float(r.float(a) * r.float(b)), nil
	case isObject(a) && isObject(b):
		return r.merge(a, b, true), nil
	case isString(a) && isNumber(b):
		return r.repeat(a, r.float(b))
	case isNumber(a) && isString(b):
		return r.repeat(b, r.float(a))
	}
	return r.mismatch("multiply", a, b)
}

func (r *Run) repeat(v value.Value, times float64) (value.Value, error) {
	if times < 0 || math.IsNaN(times) {
		return value.Null, nil
	}
	s, n := v.Text(), int(min(times, math.MaxInt32))
	if int64(len(s))*int64(n) >= math.MaxInt32 {
		return value.Null, fail("repeat string result too large: ", r.preview(v), " * ", r.preview(value.Float(times)))
	}
	r.build(n, len(s))
	return value.String(strings.Repeat(s, n)), nil
}

// Divide is a / b.
func (r *Run) Divide(a, b value.Value) (value.Value, error) {
	if isString(a) && isString(b) {
		return r.Split(a, b)
	}
	if !isNumber(a) || !isNumber(b) {
		return r.mismatch("divide", a, b)
	}
	if r.float(b) == 0 {
		return r.byZero("divide", a, b)
	}
	if x, y, ok := smallInts(a, b); ok && x != math.MinInt64 {
		if x%y == 0 {
			return value.Int(x / y), nil
		}
	} else if isInteger(a) && isInteger(b) {
		if quotient, rest := new(big.Int).QuoRem(r.big(a), r.big(b), new(big.Int)); rest.Sign() == 0 {
			return r.ofBig(quotient), nil
		}
	}
	return value.Float(r.float(a) / r.float(b)), nil
}

// Modulo is a % b.
func (r *Run) Modulo(a, b value.Value) (value.Value, error) {
	if !isNumber(a) || !isNumber(b) {
		return r.mismatch("modulo", a, b)
	}
	x, y, small := smallInts(a, b)
	if !small {
		f, g := r.float(a), r.float(b)
		if math.IsNaN(f) || math.IsNaN(g) {
			return value.Float(math.NaN()), nil
		}
		if isInteger(a) && isInteger(b) && g != 0 {
			return r.ofBig(new(big.Int).Rem(r.big(a), r.big(b))), nil
		}
		x, y = truncate(f), truncate(g)
	}
	if y == 0 {
		return r.byZero("modulo", a, b)
	}
	return value.Int(x % y), nil
}

func (r *Run) byZero(verb string, a, b value.Value) (value.Value, error) {
	if !isInteger(a) || !isInteger(b) {
		a, b = value.Float(r.float(a)), value.Float(r.float(b))
	}
	return value.Null, fail("cannot ", verb, " ", r.describe(computed(a)), " by: ", r.describe(computed(b)))
}

// A Sum adds up values as they are generated. The zero Sum is null.
type Sum struct {
	total   value.Value
	members []value.Member // those of total and of the objects since
	err     error
}

// Include adds v to a sum. An error waits for [Run.Total], since one in the
// generator comes first.
func (r *Run) Include(s *Sum, v value.Value) {
	switch {
	case s.err != nil || isNull(v):
	case isObject(s.total) && isObject(v):
		if s.members == nil {
			s.members = slices.Clone(r.members(s.total))
		}
		members := r.members(v)
		r.build(len(members), 2*memberBytes)
		s.members = append(s.members, members...)
	default:
		total, _ := r.Total(s)
		s.total, s.err = r.Add(total, v)
	}
}

// Total returns the sum.
func (r *Run) Total(s *Sum) (value.Value, error) {
	if s.members != nil {
		r.spendEach(len(s.members), 8*stepWork)
		s.total, s.members = value.Object(s.members), nil
	}
	return s.total, s.err
}

// AddAll is add.
func (r *Run) AddAll(v value.Value) (value.Value, error) {
	if !isIterable(v) {
		return r.misuse("add", v)
	}
	var sum Sum
	for item := range r.Values(v) {
		r.Include(&sum, item)
	}
	return r.Total(&sum)
}
