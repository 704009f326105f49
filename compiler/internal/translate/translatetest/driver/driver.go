// Package driver is the main loop of the programs that translatetest builds.
package driver

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A Trial asks for one function to be run on one message.
type Trial struct {
	Func int
	Wire []byte
}

// An Answer is the result of a trial. Error is empty if there was none.
type Answer struct {
	Output   []byte
	Error    string
	Detail   string // of the error, if it has one
	Panicked bool
}

// Adapt turns a condition into a Render that writes "true" or "false".
func Adapt[F func(*message.Message) (bool, error) | func([]byte, *message.Message) ([]byte, error)](f F) message.Render {
	if render, ok := any(f).(func([]byte, *message.Message) ([]byte, error)); ok {
		return render
	}
	condition := any(f).(func(*message.Message) (bool, error))
	return func(dst []byte, m *message.Message) ([]byte, error) {
		holds, err := condition(m)
		return strconv.AppendBool(dst, holds), err
	}
}

// Each appends a line for each condition: its answer or error, or "skipped" if the switch, which may be nil, rules it out.
func Each(dst []byte, m *message.Message, by message.Switch, conditions ...message.Condition) ([]byte, error) {
	var wanted []int
	var switched bool
	if by != nil {
		wanted, switched = by(m)
	}
	for i, condition := range conditions {
		if switched && !slices.Contains(wanted, i) {
			dst = append(dst, "skipped\n"...)
		} else if holds, err := condition(m); err != nil {
			dst = fmt.Appendf(dst, "error %q\n", err)
		} else {
			dst = fmt.Appendln(dst, holds)
		}
	}
	return dst, nil
}

// Serve answers the trials on standard input.
func Serve(funcs []message.Render) {
	out := bufio.NewWriter(os.Stdout)
	enc := json.NewEncoder(out)
	for dec := json.NewDecoder(os.Stdin); dec.More(); {
		var trial Trial
		must(dec.Decode(&trial))
		m, err := message.ParseWire(trial.Wire)
		must(err)
		must(enc.Encode(try(funcs[trial.Func], m)))
	}
	must(out.Flush())
}

func try(render message.Render, m *message.Message) (a Answer) {
	defer func() {
		if p := recover(); p != nil {
			a = Answer{Error: fmt.Sprint("panic: ", p), Panicked: true}
		}
	}()
	const before = "[kept," // a Render must append, and leave what it finds
	out, err := render([]byte(before), m)
	if err != nil {
		a.Error = "error: " + err.Error()
		var detailed interface{ Detail() string }
		if errors.As(err, &detailed) {
			a.Detail = detailed.Detail()
		}
		return a
	}
	if string(out[:len(before)]) != before {
		panic("the function overwrote its buffer")
	}
	return Answer{Output: out[len(before):]}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
