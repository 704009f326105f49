package cel

import (
	"errors"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Failed reports whether v is an error.
func (v Value) Failed() bool { return v.box != nil && v.box.kind == kindError }

func fail(text string) Value { return Value{value.String(text), &failureBox} }

func overflow() Value   { return fail("integer overflow") }
func outOfRange() Value { return fail("index out of range") }

func (v Value) isMissing() bool { return v.box == &missingBox }

// missing reports a key that is written in the expression, or with "", one that is computed.
func missing(key string) Value { return Value{value.String(key), &missingBox} }

// mismatch returns the first operand that is an error, or else says that the
// operation is not defined for their types.
func mismatch(operation string, operands ...Value) Value {
	names := make([]string, 0, 4)
	for _, v := range operands {
		if v.Failed() {
			return v
		}
		names = append(names, v.kind().String())
	}
	return fail("no such overload: " + operation + " on (" + strings.Join(names, ", ") + ")")
}

type missingKeyError struct{ key string }

func (e *missingKeyError) Error() string {
	if e.key == "" {
		return "no such key"
	}
	return "no such key: " + strconv.Quote(e.key)
}

// MissingKey returns the error for a key that a map lacks. The key is empty
// unless it is written in the expression.
func MissingKey(key string) error { return missing(key).Err() }

// missingKeys remembers recent errors, since a rule on a field that most
// messages lack would otherwise allocate for each.
var missingKeys [127]atomic.Pointer[missingKeyError]

// Err returns the error of a value that has failed.
func (v Value) Err() error {
	if v.box != &missingBox {
		return errors.New(v.text())
	}
	key, hash := v.text(), uint(0)
	for i := range len(key) {
		hash = hash*31 + uint(key[i])
	}
	slot := &missingKeys[hash%uint(len(missingKeys))]
	e := slot.Load()
	if e == nil || e.key != key {
		e = &missingKeyError{key}
		slot.Store(e)
	}
	return e
}
