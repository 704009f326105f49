package tmpl

import (
	"errors"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var errRange = errors.New("index out of range")

// Truth reports whether v is other than missing, null, false, zero or empty.
func Truth(v value.Value) bool {
	switch v.Kind() {
	case value.KindBool:
		return v.Bool()
	case value.KindNumber:
		return v.Float() != 0
	case value.KindString:
		raw, _ := v.Escaped()
		return raw != "" || v.Text() != ""
	}
	if raw, ok := v.Raw(); ok {
		return len(strings.TrimSpace(raw[1:])) > 1
	}
	return v.Len() > 0
}

// String returns v, an argument of the function fn, if it is a string.
func String(fn string, v value.Value) (string, error) {
	if v.Kind() != value.KindString {
		return "", wrongType(fn, "a string", v)
	}
	return v.Text(), nil
}

// Int returns v, an argument of the function fn, if it is an integer.
func Int(fn string, v value.Value) (int64, error) {
	n, ok := v.Int()
	if !ok {
		return 0, wrongType(fn, "an integer", v)
	}
	return n, nil
}

func wrongType(fn, want string, got value.Value) error {
	return errors.New(fn + " needs " + want + ", not " + describe(got))
}

// Len returns the bytes in a string, or the entries in an array or object.
func Len(v value.Value) (int64, error) {
	switch v.Kind() {
	case value.KindString:
		return int64(len(v.Text())), nil
	case value.KindArray, value.KindObject:
		return int64(v.Len()), nil
	}
	return 0, wrongType("len", "a string, array or object", v)
}

// Index looks each key up in turn: a string in an object, an integer in an
// array or among the bytes of a string.
func Index(v value.Value, keys ...value.Value) (_ value.Value, err error) {
	if v.Kind() == value.KindNull {
		return v, wrongType("index", "a string, array or object", v)
	}
	for _, key := range keys {
		if v, err = index(v, key); err != nil {
			return value.Null, err
		}
	}
	return v, nil
}

func index(v, key value.Value) (value.Value, error) {
	if v.Kind() < value.KindString {
		return v, wrongType("index", "a string, array or object", v)
	}
	if v.Kind() == value.KindObject {
		name, err := String("index of an object", key)
		member, _ := v.Get(name)
		return member, err
	}
	i, err := Int("index of an array or string", key)
	if err != nil {
		return v, err
	}
	if text := v.Text(); uint64(i) < uint64(len(text)) {
		return value.Int(int64(text[i])), nil
	}
	if item, ok := v.Index(int(i)); ok && int64(int(i)) == i {
		return item, nil
	}
	return v, errRange
}

// Slice is v[a:b] for a string or array, with up to three bounds.
func Slice(v value.Value, bounds ...int64) (value.Value, error) {
	if v.Kind() != value.KindArray && (v.Kind() != value.KindString || len(bounds) == 3) {
		return v, wrongType("slice", "an array, or a string and two bounds at most", v)
	}
	text, items := v.Text(), v.Slice()
	size := int64(len(text) + len(items))
	at := [3]int64{0, size, size}
	copy(at[:], bounds)
	switch {
	case at[0] < 0 || at[0] > at[1] || at[1] > at[2] || at[2] > size:
		return v, errRange
	case v.Kind() == value.KindString:
		return value.String(text[at[0]:at[1]]), nil
	}
	return value.Array(items[at[0]:at[1]]), nil
}

// Equal reports whether a equals any of others. Anything can be compared with
// a missing value; otherwise both must be scalars of one type.
func Equal(a value.Value, others ...value.Value) (bool, error) {
	for _, b := range others {
		var equal bool
		switch {
		case a.Kind() == value.KindNull || b.Kind() == value.KindNull:
			equal = a.Kind() == b.Kind()
		case a.Kind() == value.KindBool && b.Kind() == value.KindBool:
			equal = a.Bool() == b.Bool()
		default:
			order, err := Compare(a, b)
			if err != nil {
				return false, err
			}
			equal = order == 0
		}
		if equal {
			return true, nil
		}
	}
	return false, nil
}

// Compare orders two numbers, by value, or two strings.
func Compare(a, b value.Value) (int, error) {
	switch {
	case a.Kind() == value.KindNumber && b.Kind() == value.KindNumber:
		return value.CompareNumbers(a, b), nil
	case a.Kind() == value.KindString && b.Kind() == value.KindString:
		return strings.Compare(a.Text(), b.Text()), nil
	}
	return 0, errors.New("cannot compare " + describe(a) + " with " + describe(b))
}
