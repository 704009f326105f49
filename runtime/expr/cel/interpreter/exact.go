package interpreter

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A number is a double from a message, with the digits that it was written in.
type number struct {
	types.Double
	digits string
}

func newNumber(v value.Value) ref.Val {
	double := types.Double(v.Float())
	if digits, ok := v.Digits(); ok {
		return number{double, digits}
	}
	if n, ok := v.Int(); ok {
		return number{double, strconv.FormatInt(n, 10)}
	}
	return double
}

// plain gives a number up to the library's arithmetic.
func plain(v ref.Val) ref.Val {
	if n, ok := v.(number); ok {
		return n.Double
	}
	return v
}

func digits(v ref.Val) ref.Val {
	if n, ok := v.(number); ok {
		return types.String(n.digits)
	}
	return v
}

// integer turns a number into an int or uint if it is written as one.
func integer(v ref.Val) ref.Val {
	if n, ok := v.(number); ok {
		if i, err := strconv.ParseInt(n.digits, 10, 64); err == nil {
			return types.Int(i)
		}
		if u, err := strconv.ParseUint(n.digits, 10, 64); err == nil {
			return types.Uint(u)
		}
	}
	return plain(v)
}

// integers is integer at every depth.
func integers(v ref.Val) ref.Val {
	switch v := v.(type) {
	case traits.Mapper:
		entries := map[ref.Val]ref.Val{}
		for _, k := range elements(v) {
			entries[k] = integers(v.Get(k))
		}
		return newMap(entries)
	case traits.Lister:
		items := elements(v)
		for i, item := range items {
			items[i] = integers(item)
		}
		return newList(items)
	}
	return integer(v)
}

// key returns v as a map key or list index, or an error if it cannot be one.
func key(v ref.Val) ref.Val {
	switch v := v.(type) {
	case number:
		if math.Abs(float64(v.Double)) >= 1<<53 {
			return integer(v)
		}
		return v.Double
	case types.Double:
		if !math.IsNaN(float64(v)) {
			return v
		}
	case types.Bool, types.Int, types.Uint, types.String:
		return v
	}
	return types.NewErr("unsupported key of type %s", v.Type().TypeName())
}

func elements(v traits.Iterable) []ref.Val {
	var all []ref.Val
	for it := v.Iterator(); it.HasNext() == types.True; {
		all = append(all, it.Next())
	}
	return all
}

// inOrder replaces a map that a macro ranges over with its sorted keys.
func inOrder(v ref.Val) ref.Val {
	m, ok := v.(traits.Mapper)
	if !ok {
		return v
	}
	keys := elements(m)
	slices.SortFunc(keys, func(a, b ref.Val) int {
		order, _ := a.(traits.Comparer).Compare(b).(types.Int)
		return cmp.Or(cmp.Compare(a.Type().TypeName(), b.Type().TypeName()), int(order))
	})
	return newList(keys)
}

// align returns operands that the library compares as a and b compare exactly.
func align(a, b ref.Val) (ref.Val, ref.Val) {
	_, aExact := a.(number)
	_, bExact := b.(number)
	x, aNumeric := numeric(a)
	y, bNumeric := numeric(b)
	if (aExact || bExact) && aNumeric && bNumeric {
		return types.Int(value.CompareNumbers(x, y)), types.IntZero
	}
	return plain(a), plain(b)
}

func numeric(v ref.Val) (value.Value, bool) {
	switch v := v.(type) {
	case number:
		return value.Number(v.digits), true
	case types.Int:
		return value.Int(int64(v)), true
	case types.Uint:
		return value.Number(strconv.FormatUint(uint64(v), 10)), true
	case types.Double:
		return value.Float(float64(v)), !math.IsNaN(float64(v))
	}
	return value.Null, false
}

// ordering returns the library's operator, made exact.
func ordering(operator string) functions.BinaryOp {
	library := must(Environment().Functions()[operator].Bindings())[0]
	return func(a, b ref.Val) ref.Val {
		if !a.Type().HasTrait(library.OperandTrait) {
			return types.NoSuchOverloadErr()
		}
		return library.Binary(align(a, b))
	}
}

func equal(a, b ref.Val) bool {
	switch a := a.(type) {
	case traits.Mapper:
		b, ok := b.(traits.Mapper)
		return ok && a.Size() == b.Size() && !slices.ContainsFunc(elements(a), func(k ref.Val) bool {
			other, found := b.Find(k)
			return !found || !equal(a.Get(k), other)
		})
	case traits.Lister:
		b, ok := b.(traits.Lister)
		return ok && slices.EqualFunc(elements(a), elements(b), equal)
	}
	return types.Equal(align(a, b)) == types.True
}

func contained(v, container ref.Val) ref.Val {
	switch container := container.(type) {
	case traits.Mapper:
		if k := key(v); !types.IsError(k) {
			return container.Contains(k)
		}
		return types.False
	case traits.Lister:
		return types.Bool(slices.ContainsFunc(elements(container), func(item ref.Val) bool { return equal(v, item) }))
	}
	return types.NoSuchOverloadErr()
}
