// Package jq holds what jq programs call once they are translated to Go.
//
// Its functions give the results and error messages of gojq, on values that
// may be views of a body. Most are methods of a [Run], which counts what they
// cost. One that stands for a builtin takes the input and then the arguments.
//
// The package has no tables that name its builtins, so a relay links only the
// ones that it calls.
package jq

import (
	"errors"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Limits, and what counts against them. A unit of work is about a nanosecond.
const (
	maxWork    = 1_000_000_000
	maxBuilt   = 256 << 20
	maxStack   = bits.UintSize << 21 // an eighth of where Go gives up, as frames are estimated
	stepWork   = 25
	termWork   = 4
	frameBytes = 128 // of stack, for each term of a function
	longView   = 64 << 10
	walkTerms  = 8 // the size of a builtin that calls itself

	itemBytes   = int(unsafe.Sizeof(value.Value{}))
	memberBytes = int(unsafe.Sizeof(value.Member{}))
)

var (
	// ErrTooLong stops a program that has done about a second's work.
	ErrTooLong = errors.New("program stopped: over the limit of about a second's work")
	// ErrTooBig stops a program that has built 256MiB of values.
	ErrTooBig = errors.New("program stopped: over the limit of 256MiB of values built")
	// errTooDeep stops runaway recursion.
	errTooDeep = errors.New("program stopped: over the limit of recursion")

	errNotJSON      = errors.New("the body is not JSON")
	errSecondOutput = errors.New("the program gave a second output; take one with first(...), or collect them with [...]")
)

// A Yield receives one output. Its error ends the generator, which returns it.
type Yield = func(value.Value) error

// A Filter is a program passed as an argument.
type Filter = func(in value.Value, yield Yield) error

// A Run is one run of a program on one message. The zero Run is ready for [Run.Do].
type Run struct {
	// All writes a line for each output, where a second would be an error.
	All bool
	// Verbatim writes an object or array of the body as its sender did, on one line, and not with its keys in order.
	Verbatim bool
	// Private keeps values even out of the detail of the error that Do returns.
	Private bool
	// Reads names fields that the program reads, for an error that has no path of its own.
	Reads string

	doc   *value.Doc // nil if the program does not read its input
	out   []byte
	start int // of the outputs in out
	kept  int // the end of the last output that counts

	work, built int64
	stack       int
	lease       value.ScratchLease

	rescans  int64 // how many more bytes of views may be scanned
	expanded map[*byte]value.Value
	arrays   map[*value.Value][]value.Value // long results of +, with room to grow
	texts    map[*byte][]byte
}

// An abort is the panic that carries an error past every try, to Do.
type abort struct{ err error }

// Do runs program, and returns dst with its output. doc is the scan of body.
func (r *Run) Do(dst, body []byte, doc *value.Doc, program func() error) ([]byte, error) {
	if !doc.Valid() && len(body) > 0 {
		return dst, doc.Fault(errNotJSON)
	}
	r.doc = doc
	return r.DoWithoutInput(dst, body, program)
}

// DoWithoutInput is Do for a program that does not read its input, so that any body will do.
func (r *Run) DoWithoutInput(dst, body []byte, program func() error) ([]byte, error) {
	r.out, r.start, r.kept = dst, len(dst), len(dst)
	r.rescans = 2*value.LazyDepth*int64(len(body)) + 1<<16
	if err := r.guard(program); err != nil {
		return dst, err
	}
	return r.out[:r.kept], nil
}

func (r *Run) guard(program func() error) (err error) {
	defer func() {
		r.lease.Release()
		if p := recover(); p != nil {
			a, ok := p.(abort)
			if !ok {
				panic(p)
			}
			err = a.err
		}
	}()
	if err := program(); err != nil {
		return r.report(err)
	}
	return nil
}

// Step counts one turn of a loop.
func (r *Run) Step() { r.spend(stepWork) }

// Steps counts one turn of a loop whose body has so many terms.
func (r *Run) Steps(terms int) { r.spend(stepWork + terms*termWork) }

// Enter counts a call of a function that has so many terms.
func (r *Run) Enter(terms int) {
	r.Steps(terms)
	if r.stack += (terms + 2) * frameBytes; r.stack > maxStack {
		panic(abort{errTooDeep})
	}
	r.hold()
}

// Leave undoes [Run.Enter].
func (r *Run) Leave(terms int) { r.stack -= (terms + 2) * frameBytes }

func (r *Run) spend(work int) { r.spendEach(1, work) }

func (r *Run) spendEach(n, work int) {
	if r.work += int64(n) * int64(work); r.work > maxWork {
		panic(abort{ErrTooLong})
	}
}

// build counts n things of a size, before they are allocated.
func (r *Run) build(n, size int) {
	if r.built += int64(n) * int64(size); r.built > maxBuilt {
		panic(abort{ErrTooBig})
	}
	r.spendEach(n, size)
	r.hold()
}

// hold returns once the relay has room for what the run has counted.
func (r *Run) hold() { r.lease.Hold(r.built + int64(r.stack+len(r.out)-r.start)) }

// Decode returns the body as Go's maps and slices, once the relay has room for those.
func (r *Run) Decode(body []byte, doc *value.Doc) any {
	r.lease.Hold(value.Decoded(body))
	return doc.Root().Any()
}

// open counts a scan of v. Once a program has scanned the body many times over,
// because it is deep or looked into from a loop, views are decoded and kept.
func (r *Run) open(v value.Value) value.Value {
	const small = 256
	raw, ok := v.Raw()
	if !ok {
		return v
	}
	if r.rescans -= int64(len(raw)); r.rescans >= 0 || len(raw) < small {
		r.spend(2*stepWork + len(raw))
		return v
	}
	key := unsafe.StringData(raw)
	expanded, ok := r.expanded[key]
	if !ok {
		if r.expanded == nil {
			r.expanded = map[*byte]value.Value{}
		}
		r.build(len(raw), 2)
		r.build(strings.Count(raw, ",")+1, itemBytes)
		expanded = v.Expand()
		r.expanded[key] = expanded
	}
	return expanded
}

// items returns the items of an array, which the caller must not change.
func (r *Run) items(v value.Value) []value.Value {
	v = r.open(v)
	raw, ok := v.Raw()
	if !ok {
		return v.Slice()
	}
	// A long array is counted before it is decoded, and gets no more room than it needs.
	var items []value.Value
	if len(raw) > longView {
		items = r.newItems(v.Len())
	}
	items = slices.AppendSeq(items, v.Items())
	r.spendEach(len(items), 2*stepWork)
	return items
}

// members is items for an object.
func (r *Run) members(v value.Value) []value.Member {
	v = r.open(v)
	if raw, _ := v.Raw(); len(raw) > longView {
		r.lease.Hold(r.built + int64(strings.Count(raw, ":")*memberBytes))
	}
	members := v.Members()
	if _, ok := v.Raw(); ok {
		r.spendEach(len(members), 4*stepWork)
	}
	return members
}

// str returns the text of a string that is about to be read through.
func (r *Run) str(v value.Value) string {
	s := v.Text()
	r.spend(len(s))
	return s
}

func (r *Run) newItems(capacity int) []value.Value {
	r.build(capacity, itemBytes)
	return make([]value.Value, 0, capacity)
}

func (r *Run) newMembers(capacity int) []value.Member {
	r.build(capacity, memberBytes)
	return make([]value.Member, 0, capacity)
}

// newString counts a string whose size was bounded by that of its source.
func (r *Run) newString(s string) value.Value {
	r.build(len(s), 1)
	return value.String(s)
}

func isString(v value.Value) bool { return v.Kind() == value.KindString }
func isNumber(v value.Value) bool { return v.Kind() == value.KindNumber }
func isArray(v value.Value) bool  { return v.Kind() == value.KindArray }
func isObject(v value.Value) bool { return v.Kind() == value.KindObject }
func isNull(v value.Value) bool   { return v.Kind() == value.KindNull }

func integer(n int) value.Value { return value.Int(int64(n)) }

// Truthy reports whether v is neither null nor false.
func Truthy(v value.Value) bool { return v.Kind() > value.KindBool || v.Bool() }

// isIterable reports whether v is an array or an object.
func isIterable(v value.Value) bool { return v.Kind() >= value.KindArray }
