package cel

import (
	"math"
	"math/bits"
	"slices"
)

// common returns the kind of both operands, or kindError if they differ.
func common(v, w Value) kind {
	if k := v.kind(); k == w.kind() {
		return k
	}
	return kindError
}

// Add is v + w.
func (v Value) Add(w Value) Value {
	switch common(v, w) {
	case kindDouble:
		return Double(v.float() + w.float())
	case kindInt, kindDuration:
		a, b := v.int(), w.int()
		return v.withInt(a+b, (a+b > a) == (b > 0))
	case kindUint:
		sum, carry := bits.Add64(v.uint(), w.uint(), 0)
		return v.withInt(int64(sum), carry == 0)
	case kindString, kindBytes:
		a, b := v.text(), w.text()
		if len(a)+len(b) > maxBytes {
			return tooLarge()
		}
		return Value{String(a + b).json, v.box}
	case kindList:
		if v.weight()+w.weight() > maxBytes {
			return tooLarge()
		}
		return List(slices.Concat(v.slice(), w.slice())...)
	}
	switch {
	case v.kind() == kindTimestamp && w.kind() == kindDuration:
		return validTimestamp(v.time().Add(w.duration()))
	case v.kind() == kindDuration && w.kind() == kindTimestamp:
		return w.Add(v)
	}
	return mismatch("+", v, w)
}

// withInt returns a value of v's kind that holds n, unless n did not fit.
func (v Value) withInt(n int64, fits bool) Value {
	if !fits {
		return overflow()
	}
	return Value{Int(n).json, v.box}
}

// Subtract is v - w.
func (v Value) Subtract(w Value) Value {
	switch common(v, w) {
	case kindDouble:
		return Double(v.float() - w.float())
	case kindInt, kindDuration:
		a, b := v.int(), w.int()
		return v.withInt(a-b, (a-b < a) == (b > 0))
	case kindUint:
		return v.withInt(v.int()-w.int(), v.uint() >= w.uint())
	case kindTimestamp:
		a, b := v.time(), w.time()
		nanos := Int(a.Unix() - b.Unix()).Multiply(Int(1e9)).Add(Int(int64(a.Nanosecond() - b.Nanosecond())))
		return Value{box: &durationBox}.withInt(nanos.int(), !nanos.Failed())
	}
	if v.kind() == kindTimestamp && w.kind() == kindDuration {
		return v.Add(w.Negate())
	}
	return mismatch("-", v, w)
}

// Multiply is v * w.
func (v Value) Multiply(w Value) Value {
	switch common(v, w) {
	case kindDouble:
		return Double(v.float() * w.float())
	case kindInt:
		a, b := v.int(), w.int()
		return v.withInt(a*b, a == 0 || a*b/a == b && (a != -1 || b != math.MinInt64))
	case kindUint:
		high, low := bits.Mul64(v.uint(), w.uint())
		return v.withInt(int64(low), high == 0)
	}
	return mismatch("*", v, w)
}

// Divide is v / w.
func (v Value) Divide(w Value) Value {
	if common(v, w) == kindDouble {
		return Double(v.float() / w.float())
	}
	quotient, _ := divide("/", v, w)
	return quotient
}

// Modulo is v % w.
func (v Value) Modulo(w Value) Value {
	_, remainder := divide("%", v, w)
	return remainder
}

func divide(operator string, v, w Value) (quotient, remainder Value) {
	var failure Value
	switch k, a, b := common(v, w), v.int(), w.int(); {
	case k != kindInt && k != kindUint:
		failure = mismatch(operator, v, w)
	case b == 0:
		failure = fail("division by zero")
	case k == kindUint:
		return Uint(v.uint() / w.uint()), Uint(v.uint() % w.uint())
	case a == math.MinInt64 && b == -1:
		failure = overflow()
	default:
		return Int(a / b), Int(a % b)
	}
	return failure, failure
}

// Negate is -v.
func (v Value) Negate() Value {
	switch v.kind() {
	case kindDouble:
		return Double(-v.float())
	case kindInt, kindDuration:
		return v.withInt(-v.int(), v.int() != math.MinInt64)
	}
	return mismatch("-", v)
}
