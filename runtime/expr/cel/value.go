// Package cel holds what translated CEL expressions call.
//
// As in CEL itself, an error is a [Value]: operations pass it along until
// [Value.And] or [Value.Or] absorbs it or [Value.Result] reports it. Errors
// name types and the keys written in the expression, never a value, so they
// hold neither a secret nor a view of a body.
//
// The package imports neither regexp nor time zone data. Expressions that need
// them pass them in.
package cel

import (
	"math"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

type kind uint8

// The first six kinds are those of JSON, in the order of [value.Kind].
const (
	kindNull kind = iota
	kindBool
	kindDouble
	kindString
	kindList
	kindMap
	kindInt
	kindUint
	kindBytes
	kindDuration
	kindTimestamp
	kindType
	kindError
)

func (k kind) String() string {
	return [...]string{
		"null_type", "bool", "double", "string", "list", "map", "int", "uint", "bytes",
		"google.protobuf.Duration", "google.protobuf.Timestamp", "type", "error",
	}[k]
}

// A Value is an immutable CEL value or an error. The zero Value is null.
type Value struct {
	json value.Value
	box  *box // nil if json says it all
}

// A box holds what JSON cannot say. Scalars of one kind share a box, so making
// one does not allocate.
type box struct {
	kind   kind
	items  []Value // of a list or map that the expression built
	keys   []Value // of such a map, in the order of compareKeys
	weight int     // of such a list or map
	nanos  int32   // of a timestamp with a box of its own
	offset int32   // of such a timestamp, in seconds east of UTC
}

var (
	intBox       = box{kind: kindInt}
	uintBox      = box{kind: kindUint}
	bytesBox     = box{kind: kindBytes}
	durationBox  = box{kind: kindDuration}
	timestampBox = box{kind: kindTimestamp}
	typeBox      = box{kind: kindType}
	failureBox   = box{kind: kindError}
	missingBox   = box{kind: kindError}
)

func (v Value) kind() kind {
	if v.box != nil {
		return v.box.kind
	}
	return kind(v.json.Kind())
}

// Null returns null.
func Null() Value { return Value{} }

// Bool returns b as a value.
func Bool(b bool) Value { return Value{json: value.Bool(b)} }

// Int returns n as a value.
func Int(n int64) Value { return Value{value.Int(n), &intBox} }

// Uint returns n as a value.
func Uint(n uint64) Value { return Value{value.Int(int64(n)), &uintBox} }

// Double returns f as a value.
func Double(f float64) Value { return Value{json: value.Float(f)} }

// String returns s as a value.
func String(s string) Value { return Value{json: value.String(s)} }

// Bytes returns the bytes of s as a value.
func Bytes(s string) Value { return Value{value.String(s), &bytesBox} }

// Type returns the type with a name, such as "int".
func Type(name string) Value { return Value{value.String(name), &typeBox} }

func (v Value) int() int64 {
	n, _ := v.json.Int()
	return n
}

func (v Value) uint() uint64 { return uint64(v.int()) }
func (v Value) text() string { return v.json.Text() }

func (v Value) isString() bool { return v.box == nil && v.json.Kind() == value.KindString }

func (v Value) isNumber() bool {
	k := v.kind()
	return k == kindDouble || k == kindInt || k == kindUint
}

func (v Value) isNaN() bool { return v.kind() == kindDouble && math.IsNaN(v.json.Float()) }

// float returns the float64 nearest to a number of any kind.
func (v Value) float() float64 {
	if v.box == &uintBox {
		return float64(v.uint())
	}
	return v.json.Float()
}

// Native returns a bool, int, uint, double or string as the Go value of that
// type, an error as an error, and nil for anything else.
func (v Value) Native() any {
	switch v.kind() {
	case kindBool:
		return v.json.Bool()
	case kindInt:
		return v.int()
	case kindUint:
		return v.uint()
	case kindDouble:
		return v.float()
	case kindString:
		return v.text()
	case kindError:
		return v.Err()
	}
	return nil
}
