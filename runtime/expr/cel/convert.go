package cel

import (
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// parsed returns v, unless parsing it from a string failed.
func parsed(v Value, err error) Value {
	if err != nil {
		return fail("the string is not a valid " + v.kind().String())
	}
	return v
}

// TypeOf is type(v).
func (v Value) TypeOf() Value {
	if v.Failed() {
		return v
	}
	return Type(v.kind().String())
}

// ToBool is bool(v).
func (v Value) ToBool() Value {
	if v.isString() {
		b, err := strconv.ParseBool(v.text())
		return parsed(Bool(b), err)
	}
	return v.AsBool()
}

// ToInt is int(v).
func (v Value) ToInt() Value {
	switch v = v.integer(); v.kind() {
	case kindInt, kindDuration:
		return Int(v.int())
	case kindUint:
		return Int(0).withInt(v.int(), v.int() >= 0)
	case kindDouble:
		f := v.float()
		return Int(0).withInt(int64(f), math.Abs(f) < 1<<63)
	case kindString:
		n, err := strconv.ParseInt(v.text(), 10, 64)
		return parsed(Int(n), err)
	case kindTimestamp:
		return Int(v.time().Unix())
	}
	return mismatch("int", v)
}

// ToUint is uint(v).
func (v Value) ToUint() Value {
	switch v = v.integer(); v.kind() {
	case kindUint:
		return v
	case kindInt:
		return Uint(0).withInt(v.int(), v.int() >= 0)
	case kindDouble:
		f := v.float()
		return Uint(0).withInt(int64(uint64(f)), f >= 0 && f < 1<<64)
	case kindString:
		n, err := strconv.ParseUint(v.text(), 10, 64)
		return parsed(Uint(n), err)
	}
	return mismatch("uint", v)
}

// ToDouble is double(v).
func (v Value) ToDouble() Value {
	switch {
	case v.isNumber():
		return Double(v.float())
	case v.isString():
		f, err := strconv.ParseFloat(v.text(), 64)
		return parsed(Double(f), err)
	}
	return mismatch("double", v)
}

// ToBytes is bytes(v).
func (v Value) ToBytes() Value {
	if v.isString() || v.kind() == kindBytes {
		return Bytes(v.text())
	}
	return mismatch("bytes", v)
}

// ToString is string(v). A number of the message keeps its digits.
func (v Value) ToString() Value {
	switch v.kind() {
	case kindString:
		return v
	case kindBool:
		return String(strconv.FormatBool(v.IsTrue()))
	case kindInt:
		return String(strconv.FormatInt(v.int(), 10))
	case kindUint:
		return String(strconv.FormatUint(v.uint(), 10))
	case kindDouble:
		if digits, ok := v.json.Digits(); ok {
			return String(digits)
		}
		if v.untouched() {
			return v.integer().ToString()
		}
		return String(strconv.FormatFloat(v.float(), 'g', -1, 64))
	case kindBytes:
		if !utf8.ValidString(v.text()) {
			return fail("the bytes are not valid UTF-8")
		}
		return String(v.text())
	case kindDuration:
		return String(strconv.FormatFloat(v.duration().Seconds(), 'f', -1, 64) + "s")
	case kindTimestamp:
		return String(v.time().Format(time.RFC3339Nano))
	}
	return mismatch("string", v)
}

// Scalar is [value.Retype] with integers as int or uint, like those written in an expression.
func Scalar(text string) Value {
	v := value.Retype(text)
	if n, ok := v.Int(); ok {
		return Int(n)
	}
	digits, _ := v.Digits()
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
		return Uint(n)
	}
	return Value{json: v}
}
