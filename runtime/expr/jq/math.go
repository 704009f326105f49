package jq

import (
	"math"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Math is the builtin of that name, which applies f to its input.
func (r *Run) Math(name string, f func(float64) float64, v value.Value) (value.Value, error) {
	if !isNumber(v) {
		return r.misuse(name, v)
	}
	return value.Float(f(r.float(v))), nil
}

// Math2 is the builtin of that name, which applies f to its arguments.
func (r *Run) Math2(name string, f func(a, b float64) float64, a, b value.Value) (value.Value, error) {
	if !isNumber(a) {
		return r.misuse(name, a)
	}
	if !isNumber(b) {
		return r.misuse(name, b)
	}
	return value.Float(f(r.float(a), r.float(b))), nil
}

// FMA is fma.
func (r *Run) FMA(a, b, c value.Value) (value.Value, error) {
	for _, v := range [...]value.Value{a, b, c} {
		if !isNumber(v) {
			return r.misuse("fma", v)
		}
	}
	return value.Float(math.FMA(r.float(a), r.float(b), r.float(c))), nil
}

// Frexp is frexp.
func (r *Run) Frexp(v value.Value) (value.Value, error) {
	if !isNumber(v) {
		return r.misuse("frexp", v)
	}
	fraction, exponent := math.Frexp(r.float(v))
	return r.Array(value.Float(fraction), integer(exponent)), nil
}

// Modf is modf. As in C, the fraction of an infinity is zero.
func (r *Run) Modf(v value.Value) (value.Value, error) {
	if !isNumber(v) {
		return r.misuse("modf", v)
	}
	whole, fraction := math.Modf(r.float(v))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return r.Array(value.Float(fraction), value.Float(whole)), nil
}

// Drem is drem, whose zero has the sign of a.
func Drem(a, b float64) float64 {
	if rest := math.Remainder(a, b); rest != 0 {
		return rest
	}
	return math.Copysign(0, a)
}

// Exp10 is exp10.
func Exp10(x float64) float64 { return math.Pow(10, x) }

// Significand is significand.
func Significand(x float64) float64 {
	fraction, _ := math.Frexp(x)
	return 2 * fraction
}

// Lgamma is lgamma.
func Lgamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}

// Ldexp is ldexp.
func Ldexp(x, exponent float64) float64 { return math.Ldexp(x, int(exponent)) }

// Fmax is fmax, which prefers any number to NaN.
func Fmax(a, b float64) float64 { return -Fmin(-a, -b) }

// Fmin is fmin, which prefers any number to NaN.
func Fmin(a, b float64) float64 {
	switch {
	case math.IsNaN(a):
		return b
	case math.IsNaN(b):
		return a
	}
	return min(a, b)
}

// IsNaN is isnan.
func (r *Run) IsNaN(v value.Value) bool { return math.IsNaN(r.float(v)) }

// IsInfinite is isinfinite.
func (r *Run) IsInfinite(v value.Value) bool { return math.IsInf(r.float(v), 0) }

// IsFinite is isfinite, which holds for NaN.
func (r *Run) IsFinite(v value.Value) bool { return isNumber(v) && !r.IsInfinite(v) }

// IsNormal is isnormal.
func (r *Run) IsNormal(v value.Value) bool {
	size := math.Abs(r.float(v))
	return size >= 0x1p-1022 && size <= math.MaxFloat64
}
