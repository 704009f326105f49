// Package interpreter runs a jq program on gojq, with the input, output and
// errors of a translated one. Relays link it for programs that were not
// translated, and tests hold the translator to it.
//
// A run is bounded in time, and in the size of its output, but not in memory.
package interpreter

import (
	"context"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/itchyny/gojq"

	"github.com/hikyakuc/hikyakuc/runtime/expr/jq"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	timeLimit = time.Second
	maxValues = 256 << 20 / 40 // in one output
)

// A Program is a compiled jq program. It is safe for concurrent use.
type Program struct {
	code  *gojq.Code
	refs  []any
	reads string
	// fields are those of $msg that it reads.
	fields []string
}

// Compile compiles source, in which [Variable](i) stands for refs[i]. modules are the
// texts of what it imports, in the order that they are met.
func Compile(source string, modules []string, refs ...value.Value) (*Program, error) {
	query, err := Parse(source)
	if err != nil {
		return nil, err
	}
	p := new(Program)
	var names []string
	for i, ref := range refs {
		names, p.refs = append(names, Variable(i)), append(p.refs, ref.Any())
	}
	p.code, err = gojq.Compile(query, gojq.WithVariables(append(names, "$msg")), gojq.WithModuleLoader(&loader{modules}))
	return p, err
}

// A loader gives gojq each module in turn.
type loader struct{ modules []string }

func (l *loader) LoadModule(name string) (*gojq.Query, error) {
	if len(l.modules) == 0 {
		return nil, errors.New("there is no module " + strconv.Quote(name))
	}
	text := l.modules[0]
	l.modules = l.modules[1:]
	return gojq.Parse(text)
}

// MustCompile is [Compile] for a program that has been checked.
func MustCompile(source string, modules []string, refs ...value.Value) *Program {
	p, err := Compile(source, modules, refs...)
	if err != nil {
		panic(err)
	}
	return p
}

// Reading names fields that the program reads, for its errors. It returns p.
func (p *Program) Reading(fields string) *Program {
	p.reads = fields
	return p
}

// WithMessage names the fields of $msg that the program reads. It returns p.
func (p *Program) WithMessage(fields ...string) *Program {
	p.fields = fields
	return p
}

// One is a [message.Render] that appends the output, if there is one, and fails on a second.
func (p *Program) One(dst []byte, m *message.Message) ([]byte, error) {
	return p.render(dst, m, false)
}

// All is a [message.Render] that appends a line for each output.
func (p *Program) All(dst []byte, m *message.Message) ([]byte, error) {
	return p.render(dst, m, true)
}

func (p *Program) render(dst []byte, m *message.Message, all bool) ([]byte, error) {
	run, doc := jq.Run{All: all, Private: len(p.refs) > 0, Reads: p.reads}, m.JSON(nil)
	return run.Do(dst, m.Body(), doc, func() error {
		input := run.Decode(m.Body(), doc)
		ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
		defer cancel()
		variables := append(slices.Clip(p.refs), jq.Message(m, p.fields...).Any())
		for outputs := p.code.RunWithContext(ctx, input, variables...); ; {
			output, ok := outputs.Next()
			if !ok {
				return nil
			}
			if err, failed := output.(error); failed {
				return outcome(err)
			}
			var c converter
			v := c.convert(output, 0)
			if c.count > maxValues {
				return jq.ErrTooBig
			}
			run.Write(v)
			run.End()
		}
	})
}

func outcome(err error) error {
	if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.Value() == nil {
		return nil
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return jq.ErrTooLong
	}
	return err
}

// A converter turns gojq's values into ours, giving up on any that cannot be written.
type converter struct{ count int }

func (c *converter) convert(v any, depth int) value.Value {
	if c.count++; c.count > maxValues || depth > value.MaxDepth {
		return value.Null
	}
	switch v := v.(type) {
	case bool:
		return value.Bool(v)
	case int:
		return value.Int(int64(v))
	case float64:
		return value.Float(v)
	case *big.Int:
		return value.Number(v.String())
	case json.Number:
		return value.Number(string(v))
	case string:
		return value.String(v)
	case []any:
		items := make([]value.Value, len(v))
		for i, item := range v {
			items[i] = c.convert(item, depth+1)
		}
		return value.Array(items)
	case map[string]any:
		members := make([]value.Member, 0, len(v))
		for key, member := range v {
			members = append(members, value.Member{Key: key, Value: c.convert(member, depth+1)})
		}
		return value.Object(members)
	}
	return value.Null
}

const variablePrefix = "$__reference_"

// Variable returns the name by which a program reads reference i. Interpolated
// on its own, it is part of the literal: a format such as @uri leaves it alone.
func Variable(i int) string { return variablePrefix + strconv.Itoa(i) }
