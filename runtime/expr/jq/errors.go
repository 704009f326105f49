package jq

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A failure is an error that try can catch.
type failure struct {
	value  value.Value // the message, or what error/1 was given
	raised bool
	own    bool   // the value is text of the program
	at     string // the path of the value at fault, as the program writes it
	place  string // FILE:LINE, unless that is the program's first
	passes int    // how many try bodies it must leave uncaught
}

func (f *failure) Error() string { return f.value.Text() }

func fail(message ...string) error {
	return &failure{value: value.String(strings.Join(message, ""))}
}

// Raise is error/1.
func Raise(v value.Value) error { return &failure{value: v, raised: true} }

// RaiseOwn is error/1 with a message that is written in the program.
func RaiseOwn(v value.Value) error { return &failure{value: v, raised: true, own: true} }

// At notes the path of the value that err concerns.
func At(path string, err error) error {
	if f, ok := err.(*failure); ok && f.at == "" { //nolint:errorlint // failures are never wrapped
		f.at = path
	}
	return err
}

// On notes the line of the spec on which err arose.
func On(place string, err error) error {
	if f, ok := err.(*failure); ok && f.place == "" { //nolint:errorlint // failures are never wrapped
		f.place = place
	}
	return err
}

// Halt is halt_error, and with null, halt. It does not return.
func (r *Run) Halt(v value.Value) value.Value {
	if isNull(v) {
		panic(abort{})
	}
	panic(abort{r.report(fail("halt error: ", r.text(v)))})
}

// HaltWithCode is halt_error/1. A relay has no use for the code, but it must be a number.
func (r *Run) HaltWithCode(v, code value.Value) (value.Value, error) {
	if !isNumber(code) {
		return r.misuse("halt_error", code)
	}
	return r.Halt(v), nil
}

// Pass marks an error that arose after a try body gave an output, and so is
// not for that try to catch.
func Pass(err error) error {
	if f, ok := err.(*failure); ok { //nolint:errorlint // failures are never wrapped
		f.passes++
	}
	return err
}

// Try runs body. It returns what catch receives, or else the error that goes on.
func (r *Run) Try(body func() error) (caught value.Value, failed bool, err error) {
	err = body()
	f, ok := err.(*failure) //nolint:errorlint // failures are never wrapped
	if !ok {
		return value.Null, false, err
	}
	if f.passes > 0 {
		f.passes--
		return value.Null, false, err
	}
	r.spend(20 * stepWork)
	return f.value, true, nil
}

// Alternatives is ?//. It runs each attempt until one does not fail.
func (r *Run) Alternatives(attempts ...func() error) (err error) {
	for _, attempt := range attempts {
		r.spend(20 * stepWork)
		err = attempt()
		if _, failed := err.(*failure); !failed { //nolint:errorlint // failures are never wrapped
			break
		}
	}
	return err
}

// A Label is one entry into a label expression.
type Label struct{ _ byte } // not empty, so that each has its own address

func (*Label) Error() string { return "break" }

// Break returns the error that ends the label's body.
func (l *Label) Break() error { return l }

// Catch runs the label's body.
func (l *Label) Catch(body func() error) error {
	if err := body(); err != error(l) { //nolint:errorlint // labels are never wrapped
		return err
	}
	return nil
}

var errFound = errors.New("found")

// Found returns the error that ends the body of [First].
func Found() error { return errFound }

// First runs body until it has found an output.
func First(body func() error) error {
	if err := body(); err != errFound { //nolint:errorlint // never wrapped
		return err
	}
	return nil
}

// preview returns the start of v as JSON.
func (r *Run) preview(v value.Value) string {
	const width = 30
	text := r.encode(make([]byte, 0, 2*width), v, width)
	if len(text) <= width {
		return value.View(text)
	}
	tail := " ..."
	if v.Kind() >= value.KindString {
		tail += string(`"]}`[v.Kind()-value.KindString])
	}
	end := width - len(tail)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return value.View(append(text[:end], tail...))
}

func (r *Run) describe(v value.Value) string {
	if isNull(v) {
		return "null"
	}
	return v.Kind().String() + " (" + r.preview(v) + ")"
}

func (r *Run) expected(what string, got value.Value) error {
	return fail("expected ", what, " but got: ", r.describe(got))
}

func (r *Run) badKey(key value.Value) error { return r.expected("a string for object key", key) }

func (r *Run) badIndex(container value.Kind, index value.Value) error {
	switch container {
	case value.KindArray:
		return r.expected("a number for indexing an array", index)
	case value.KindString:
		return r.expected("a number for indexing a string", index)
	}
	return r.badKey(index)
}

func (r *Run) signature(name string, args []value.Value) string {
	if len(args) == 0 {
		return name
	}
	previews := make([]string, len(args))
	for i, arg := range args {
		previews[i] = r.preview(arg)
	}
	return name + "(" + strings.Join(previews, "; ") + ")"
}

// misuse is the error of a builtin that was given the wrong types.
func (r *Run) misuse(name string, in value.Value, args ...value.Value) (value.Value, error) {
	return value.Null, fail(r.signature(name, args), " cannot be applied to: ", r.describe(in))
}

// refusal is the error of a builtin that has another reason.
func (r *Run) refusal(reason, name string, in value.Value, args ...value.Value) (value.Value, error) {
	return value.Null, fail(r.signature(name, args), " cannot be applied to ", r.preview(in), ": ", reason)
}

func (r *Run) mismatch(verb string, a, b value.Value) (value.Value, error) {
	return value.Null, fail("cannot ", verb, ": ", r.describe(computed(a)), " and ", r.describe(computed(b)))
}
