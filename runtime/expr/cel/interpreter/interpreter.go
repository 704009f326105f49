// Package interpreter runs CEL on cel-go, with this project's differences from
// the library: exact numbers from messages, and maps that iterate in key order.
//
// It serves the expressions that the compiler does not translate, and is what
// translated ones are tested against. It does not check types; the compiler has
// done that, in [Environment].
package interpreter

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	_ "time/tzdata" // any expression here may name a zone

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"

	translated "github.com/hikyakuc/hikyakuc/runtime/expr/cel"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxCost bounds an evaluation, in cel-go's units of about one operation.
const maxCost = 10_000_000

// Environment returns the language that specs are written in.
func Environment() *cel.Env { return environment() }

var environment = sync.OnceValue(func() *cel.Env {
	return must(cel.NewEnv(
		cel.Variable("msg", cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(),
	))
})

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A Program is a parsed expression. It is safe for concurrent use.
type Program struct {
	program cel.Program
	text    string
}

// Variables are the values of an expression's references, by the names that
// stand for them: bool, int64, uint64, float64 or string.
type Variables map[string]any

// Compile prepares an expression.
func Compile(text string) (*Program, error) {
	env := exactEnvironment()
	tree, issues := env.Parse(text)
	if err := issues.Err(); err != nil {
		return nil, err
	}
	rewrite(tree.NativeRep())
	program, err := env.Program(tree, cel.CostLimit(maxCost))
	if err != nil {
		return nil, err
	}
	return &Program{program, text}, nil
}

// MustCompile is [Compile] for text that the compiler has accepted.
func MustCompile(text string) *Program { return must(Compile(text)) }

// Eval returns the value of the expression, which may be a view of the body.
func (p *Program) Eval(msg *message.Message, variables Variables) (ref.Val, error) {
	var lease value.ScratchLease
	lease.Hold(value.Decoded(msg.Body()))
	defer lease.Release()
	activation := map[string]any{"msg": envelope(msg)}
	maps.Copy(activation, variables)
	result, _, err := p.program.Eval(activation)
	if err != nil {
		return nil, p.withhold(err, len(variables) > 0)
	}
	return result, nil
}

// withhold returns the kind of one of the library's errors, which quote operands.
func (p *Program) withhold(err error, hasReferences bool) error {
	if key, ok := strings.CutPrefix(err.Error(), "no such key: "); ok {
		if !strings.Contains(p.text, "."+key) && !strings.Contains(p.text, strconv.Quote(key)) {
			key = ""
		}
		return translated.MissingKey(key)
	}
	kind := "the expression failed"
	for _, known := range []string{"no such overload", "type conversion error", "overflow", "division by zero", "out of range", "out of bounds", "cost limit exceeded"} {
		if strings.Contains(err.Error(), known) {
			kind += ": " + known
			break
		}
	}
	if hasReferences { // a reference may be a secret
		return errors.New(kind)
	}
	return secret.NewDetailed(kind, fmt.Sprintf("%.120s", err.Error()))
}

// Holds evaluates the expression as a condition.
func (p *Program) Holds(msg *message.Message, variables Variables) (bool, error) {
	result, err := p.Eval(msg, variables)
	if err != nil {
		return false, err
	}
	holds, ok := result.(types.Bool)
	if !ok {
		return false, errors.New("expected a bool, got " + result.Type().TypeName())
	}
	return bool(holds), nil
}

func envelope(msg *message.Message) ref.Val {
	body := msg.JSON(nil).Root()
	if body.Kind() == value.KindNull {
		body = value.Object(nil)
	}
	return newMap(map[ref.Val]ref.Val{
		types.String("attributes"):  fromJSON(msg.Attributes.Value()),
		types.String("bodyText"):    types.String(msg.BodyText()),
		types.String("contentType"): types.String(msg.ContentType()),
		types.String("headers"):     fromJSON(msg.Header.Value()),
		types.String("id"):          types.String(msg.ID()),
		types.String("json"):        fromJSON(body),
		types.String("protocol"):    types.String(msg.Protocol),
		types.String("query"):       fromJSON(message.Query(msg)),
		types.String("receivedAt"):  types.Timestamp{Time: msg.ReceivedAt},
		types.String("source"):      types.String(msg.Source),
		types.String("subject"):     types.String(msg.Subject),
	})
}

func fromJSON(v value.Value) ref.Val {
	switch v = v.Expand(); v.Kind() {
	case value.KindBool:
		return types.Bool(v.Bool())
	case value.KindNumber:
		return newNumber(v)
	case value.KindString:
		return types.String(v.Text())
	case value.KindArray:
		var items []ref.Val
		for item := range v.Items() {
			items = append(items, fromJSON(item))
		}
		return newList(items)
	case value.KindObject:
		entries := map[ref.Val]ref.Val{}
		for key, item := range v.All() {
			entries[types.String(key)] = fromJSON(item)
		}
		return newMap(entries)
	}
	return types.NullValue
}

func newList(items []ref.Val) ref.Val { return types.NewRefValList(types.DefaultTypeAdapter, items) }

func newMap(entries map[ref.Val]ref.Val) ref.Val {
	return types.NewRefValMap(types.DefaultTypeAdapter, entries)
}
