package jq

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A number is an integer of any size, or else a float64. Integers beyond 64
// bits are held as their digits.

func isInteger(v value.Value) bool {
	if _, ok := v.Int(); ok {
		return true
	}
	digits, ok := v.Digits()
	return ok && !strings.ContainsAny(digits, ".eE")
}

// computed returns v as arithmetic sees it: a number forgets how it was written.
func computed(v value.Value) value.Value {
	if _, written := v.Digits(); !written {
		return v
	}
	if n, ok := v.Int(); ok {
		return value.Int(n)
	}
	if isInteger(v) {
		return v
	}
	return value.Float(v.Float())
}

// float returns a number as a float64, in which the integer -0 is 0.
func (r *Run) float(v value.Value) float64 {
	if n, ok := v.Int(); ok {
		return float64(n)
	}
	digits, _ := v.Digits()
	r.spendEach(len(digits), 4)
	return v.Float()
}

// truncate drops the fraction of f and clamps it. NaN is the least.
func truncate(f float64) int64 {
	switch {
	case f >= math.MaxInt64:
		return math.MaxInt64
	case f >= math.MinInt64:
		return int64(f)
	}
	return math.MinInt64
}

// whole returns a number as an int, rounded by round and clamped.
func (r *Run) whole(v value.Value, round func(float64) float64) int {
	n, ok := v.Int()
	if !ok {
		n = truncate(round(r.float(v)))
	}
	return int(min(max(n, math.MinInt), math.MaxInt))
}

func (r *Run) big(v value.Value) *big.Int {
	if n, ok := v.Int(); ok {
		return big.NewInt(n)
	}
	digits, _ := v.Digits()
	r.spendEach(len(digits), 30+len(digits)/256) // conversion is quadratic
	n, _ := new(big.Int).SetString(digits, 10)
	return n
}

func (r *Run) ofBig(n *big.Int) value.Value {
	if n.IsInt64() {
		return value.Int(n.Int64())
	}
	r.build(n.BitLen(), 1)
	return value.Number(n.Text(10))
}

// ParseNumber reads a number as a program or tonumber may write it, which is
// looser than JSON.
func ParseNumber(text string) (value.Value, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.Int(n), true
	}
	if strings.Trim(text, "0123456789+-.eE") != "" || strings.Contains(text, "_") {
		return value.Null, false
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil && !math.IsInf(f, 0) {
		return value.Null, false
	}
	if strings.ContainsAny(text, ".eE") {
		return value.Float(f), true
	}
	digits := strings.TrimLeft(text, "+-0")
	if f < 0 {
		digits = "-" + digits
	}
	return value.Number(digits), true
}

// ToNumber is tonumber.
func (r *Run) ToNumber(v value.Value) (value.Value, error) {
	if isNumber(v) {
		return v, nil
	}
	if !isString(v) {
		return r.misuse("tonumber", v)
	}
	if n, ok := ParseNumber(r.str(v)); ok {
		return n, nil
	}
	return r.refusal("invalid number", "tonumber", v)
}

// Negate is unary minus.
func (r *Run) Negate(v value.Value) (value.Value, error) {
	if !isNumber(v) {
		return value.Null, fail("cannot negate: ", r.describe(v))
	}
	return r.negate(v), nil
}

func (r *Run) negate(v value.Value) value.Value {
	if digits, ok := v.Digits(); ok {
		if digits[0] == '-' {
			return value.Number(digits[1:])
		}
		r.build(len(digits), 1)
		return value.Number("-" + digits)
	}
	n, ok := v.Int()
	switch {
	case !ok:
		return value.Float(-v.Float())
	case n == math.MinInt64:
		return value.Number("9223372036854775808")
	}
	return value.Int(-n)
}

// Plus is unary plus.
func (r *Run) Plus(v value.Value) (value.Value, error) {
	if !isNumber(v) {
		return value.Null, fail("cannot plus: ", r.describe(v))
	}
	return v, nil
}

// Range is range/3.
func (r *Run) Range(from, to, by value.Value, yield Yield) error {
	for _, v := range [...]value.Value{from, to, by} {
		if !isNumber(v) {
			_, err := r.misuse("range", v)
			return err
		}
	}
	for sign := r.Compare(by, value.Int(0)); sign*r.Compare(from, to) < 0; from = r.addNumbers(from, by) {
		r.Step()
		if err := yield(from); err != nil {
			return err
		}
	}
	return nil
}
