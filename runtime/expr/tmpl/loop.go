package tmpl

import (
	"errors"
	"iter"
	"unsafe"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// CheckRange fails unless a range that declares so many variables can run over
// v. It can count up to an integer that the template made, but not to a number
// in the body, which is far more likely a malformed list.
func CheckRange(v value.Value, variables int) error {
	if v.Kind() == value.KindNull || v.Kind() >= value.KindArray {
		return nil
	}
	_, inBody := v.Digits()
	if _, isInt := v.Int(); isInt && !inBody && variables < 2 {
		return nil
	}
	return wrongType("range", "an array or object", v)
}

// Empty reports whether [Range] yields nothing.
func Empty(v value.Value) bool { return !Truth(v) || v.Float() < 0 }

// Range yields the indexes and items of an array, the keys and members of an
// object in key order, or the integers below v.
func Range(v value.Value) iter.Seq2[value.Value, value.Value] {
	return func(yield func(key, item value.Value) bool) { each(v, yield) }
}

func each(v value.Value, yield func(key, item value.Value) bool) {
	var i int64
	switch v.Kind() {
	case value.KindArray:
		for item := range v.Items() {
			if !yield(value.Int(i), item) {
				return
			}
			i++
		}
	case value.KindObject:
		for key, member := range v.All() {
			if !yield(value.String(key), member) {
				return
			}
		}
	default:
		for n, _ := v.Int(); i < n && yield(value.Int(i), value.Int(i)); {
			i++
		}
	}
}

const (
	maxSteps = 5_000_000
	maxDepth = 1000
	maxBytes = 256 << 20
	// maxReread is the largest view of a body that a loop scans again and again.
	maxReread = 512
)

var (
	errSteps = errors.New("stopped after 5,000,000 iterations and template calls")
	errDepth = errors.New("stopped at 1000 nested template calls")
	errBytes = errors.New("stopped at 256MiB of text")
)

// A Budget bounds one run of a template that can loop. The zero Budget is unspent.
type Budget struct {
	steps, depth int
	bytes        int64
	held         map[*byte]value.Value // by where the view starts
	lease        value.ScratchLease
}

// Release ends the run.
func (b *Budget) Release() { b.lease.Release() }

// Step counts an iteration, given the output so far.
func (b *Budget) Step(out []byte) error {
	switch b.steps++; {
	case b.steps > maxSteps:
		return errSteps
	case b.bytes+int64(len(out)) > maxBytes:
		return errBytes
	}
	b.lease.Hold(b.bytes + int64(len(out)))
	return nil
}

// Enter counts a call of a defined template, which ends with [Budget.Leave].
func (b *Budget) Enter(out []byte) error {
	if b.depth++; b.depth > maxDepth {
		return errDepth
	}
	return b.Step(out)
}

// Leave undoes the depth of [Budget.Enter].
func (b *Budget) Leave() { b.depth-- }

// Text counts a string that was built or read through, and returns it.
func (b *Budget) Text(s string) string {
	b.bytes += int64(len(s))
	return s
}

// Hold returns v, which a loop may read on every turn. A large view is decoded
// the first time, so that the loop does not take quadratic time.
func (b *Budget) Hold(v value.Value) value.Value {
	raw, _ := v.Raw()
	if len(raw) <= maxReread {
		return v
	}
	held, ok := b.held[unsafe.StringData(raw)]
	if !ok {
		if b.held == nil {
			b.held = map[*byte]value.Value{}
		}
		held = v.Expand()
		b.held[unsafe.StringData(b.Text(raw))] = held
	}
	return held
}
