package cel

import (
	"errors"
	"iter"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxSteps     = 10_000_000
	bytesPerStep = 64
	maxBytes     = 256 << 20
	valueBytes   = 32

	stepsExceeded = "the expression took more than 10,000,000 steps"
	bytesExceeded = "the expression built more than 256MiB of values"
)

var errSteps, errBytes = errors.New(stepsExceeded), errors.New(bytesExceeded)

// OverBudget reports whether err is from [Budget.Step].
func OverBudget(err error) bool { return err == errSteps || err == errBytes } //nolint:errorlint // never wrapped

func tooLarge() Value { return fail(bytesExceeded) }

// weight estimates the bytes of v in constant time. What is shared counts each
// time, as it does for whatever walks v.
func (v Value) weight() int {
	if v.box != nil && v.box.weight > 0 {
		return valueBytes + v.box.weight
	}
	if text, ok := v.json.Raw(); ok {
		return valueBytes + len(text)
	}
	if text, ok := v.json.Escaped(); ok {
		return valueBytes + len(text)
	}
	if digits, ok := v.json.Digits(); ok {
		return valueBytes + len(digits)
	}
	return valueBytes + len(v.text()) + valueBytes*v.json.Len()
}

// A Budget bounds the loops of one evaluation. The zero Budget is unspent.
type Budget struct {
	steps, bytes int64
	lease        value.ScratchLease
}

// Release ends the evaluation.
func (b *Budget) Release() { b.lease.Release() }

// Step counts one turn of a loop. After an error, the evaluation must end.
func (b *Budget) Step() error {
	b.steps++
	switch {
	case b.steps > maxSteps:
		return errSteps
	case b.bytes > maxBytes:
		return errBytes
	}
	return nil
}

// Read counts the work of going through v, and returns it.
func (b *Budget) Read(v Value) Value {
	b.steps += int64(v.weight() / bytesPerStep)
	return v
}

// Built counts v as new memory. It returns v, or an error once there is too much.
func (b *Budget) Built(v Value) Value {
	if b.bytes += int64(v.weight()); b.bytes > maxBytes {
		return tooLarge()
	}
	b.lease.Hold(b.bytes)
	return v
}

// Items iterates over the items of a list or the keys of a map, in order.
// Other values yield nothing.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) { v.each(yield) }
}

func (v Value) each(yield func(Value) bool) {
	switch {
	case v.box != nil:
		items := v.box.items
		if v.box.kind == kindMap {
			items = v.box.keys
		}
		for _, item := range items {
			if !yield(item) {
				return
			}
		}
	case v.kind() == kindMap:
		for key := range v.json.All() {
			if !yield(String(key)) {
				return
			}
		}
	default:
		for item := range v.json.Items() {
			if !yield(Value{json: item}) {
				return
			}
		}
	}
}

// Start returns the initial result of a macro over v, or an error if v is
// neither a list nor a map.
func (v Value) Start(initial Value) Value {
	if k := v.kind(); k != kindList && k != kindMap {
		return mismatch("iteration", v)
	}
	return initial
}

// Count returns the int v, plus one if the condition holds.
func (v Value) Count(condition Value) Value {
	if condition.kind() != kindBool {
		return condition.AsBool()
	}
	return v.Add(Int(condition.bit()))
}

// A Collector gathers the result of the macros map and filter. Any error
// becomes that result.
type Collector struct {
	items   []Value
	failure Value
}

// Collect starts a macro over v.
func Collect(v Value) Collector { return Collector{failure: v.Start(Null())} }

// Wants reports whether the condition holds.
func (c *Collector) Wants(condition Value) bool {
	if condition.kind() != kindBool {
		c.Add(condition.AsBool())
	}
	return condition.IsTrue()
}

// Add appends an item.
func (c *Collector) Add(item Value) {
	switch {
	case c.failure.Failed():
	case item.Failed():
		c.failure = item
	default:
		c.items = append(c.items, item)
	}
}

// List returns the result.
func (c *Collector) List() Value {
	if c.failure.Failed() {
		return c.failure
	}
	return List(c.items...)
}
