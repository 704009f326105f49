// Package value reads, holds and writes the JSON values of messages.
//
// A [Doc] validates a body in one pass and records where the wanted [Paths]
// lie. The values that it hands out are views of that body: nothing is decoded
// until it is asked for, and a view is good only while the body is unchanged.
// The same goes for strings taken from a view; clone one to keep it.
//
// Every reader agrees with encoding/json on what a body says (escaped keys
// match, the last duplicate key wins, invalid UTF-8 reads as U+FFFD), except
// that numbers keep their digits.
package value

import (
	"math"
	"unsafe"
)

// Kind is the JSON type of a value. Kinds are declared in jq's sort order.
type Kind uint8

// The six JSON types.
const (
	KindNull Kind = iota
	KindBool
	KindNumber
	KindString
	KindArray
	KindObject
)

// String returns the name that JSON Schema and jq give the kind.
func (k Kind) String() string {
	return [...]string{"null", "boolean", "number", "string", "array", "object"}[k]
}

// A form is one representation of a kind, which its high bits hold.
type form uint8

const (
	formNull      = form(KindNull << 2)
	formBool      = form(KindBool << 2)
	formInt       = form(KindNumber << 2)
	formFloat     = formInt + 1
	formDigits    = formInt + 2 // a JSON number as written
	formString    = form(KindString << 2)
	formRawString = formString + 1 // what stands between the quotes
	formArray     = form(KindArray << 2)
	formRawArray  = formArray + 1
	formObject    = form(KindObject << 2) // sorted by key, no duplicates
	formRawObject = formObject + 1
)

// A Value is an immutable JSON value. The zero Value is null. Making or
// passing one does not allocate.
type Value struct {
	_    [0]func() // == would compare representations
	ptr  unsafe.Pointer
	n    uint64 // the length of what ptr points to, or the bits of a scalar
	form form
}

// Null is the JSON null.
var Null Value

// Kind returns the JSON type of v.
func (v Value) Kind() Kind { return Kind(v.form >> 2) }

// Bool returns b as a value.
func Bool(b bool) Value {
	if b {
		return Value{n: 1, form: formBool}
	}
	return Value{form: formBool}
}

// Bool reports whether v is the value true.
func (v Value) Bool() bool { return v.form == formBool && v.n != 0 }

// Int returns n as a value.
func Int(n int64) Value { return Value{n: uint64(n), form: formInt} }

// Float returns f as a value. NaN and the infinities can be held but not encoded.
func Float(f float64) Value { return Value{n: math.Float64bits(f), form: formFloat} }

// Number returns the number written as digits, which must be a valid JSON
// number. This is also how integers beyond 64 bits are held.
func Number(digits string) Value { return textual(formDigits, digits) }

// String returns s as a value.
func String(s string) Value { return textual(formString, s) }

// Array returns an array of items, which the caller must not change afterwards.
func Array(items []Value) Value {
	return Value{ptr: unsafe.Pointer(unsafe.SliceData(items)), n: uint64(len(items)), form: formArray}
}

// Object returns an object of members, which it sorts in place and the caller
// must not change afterwards. Of members with one key, the last wins.
func Object(members []Member) Value {
	members = normalise(members)
	return Value{ptr: unsafe.Pointer(unsafe.SliceData(members)), n: uint64(len(members)), form: formObject}
}

// Raw returns the JSON text of an array or object that is still a view of a body.
func (v Value) Raw() (string, bool) {
	if v.form == formRawArray || v.form == formRawObject {
		return v.text(), true
	}
	return "", false
}

func textual(f form, s string) Value {
	return Value{ptr: unsafe.Pointer(unsafe.StringData(s)), n: uint64(len(s)), form: f}
}

func (v Value) text() string      { return unsafe.String((*byte)(v.ptr), v.n) }
func (v Value) items() []Value    { return unsafe.Slice((*Value)(v.ptr), v.n) }
func (v Value) members() []Member { return unsafe.Slice((*Member)(v.ptr), v.n) }

// View returns b as a string without copying. The string is good only while b
// is unchanged.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// ofToken returns the value of s, which is one valid JSON value with no space around it.
func ofToken(s string) Value {
	switch s[0] {
	case '"':
		return textual(formRawString, s[1:len(s)-1])
	case '{':
		return textual(formRawObject, s)
	case '[':
		return textual(formRawArray, s)
	case 't', 'f':
		return Bool(s[0] == 't')
	case 'n':
		return Null
	}
	return textual(formDigits, s)
}
