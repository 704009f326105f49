package cel

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

var messageFields = []string{
	"attributes", "bodyText", "contentType", "headers", "id", "json", "protocol", "query", "receivedAt", "source", "subject",
}

var typeNames = []string{
	"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint",
	"google.protobuf.Duration", "google.protobuf.Timestamp",
}

var arithmetic = []string{operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo}

// inspect finds what the type checker cannot: reads, likely mistakes, and
// constructs that are not translated. fromBody says which macro variables range
// over the body. It reports whether e is a value of the body.
func (t *tree) inspect(e ast.Expr, fromBody map[string]bool) bool {
	if keys, ok := t.chain(e); ok {
		t.inspectChain(e, keys)
		return len(keys) > 0 && keys[0] == "json" && !isPresenceTest(e)
	}
	switch e.Kind() {
	case ast.IdentKind:
		name := strings.TrimPrefix(e.AsIdent(), ".")
		if _, ok := t.variable(name); !ok && !t.shadowed[e.ID()] && !slices.Contains(typeNames, name) && name[0] != '@' {
			t.fallBack("the protobuf name " + name)
		}
		return fromBody[e.AsIdent()]
	case ast.SelectKind:
		return t.inspect(e.AsSelect().Operand(), fromBody) && !isPresenceTest(e)
	case ast.CallKind:
		return t.inspectCall(e, fromBody)
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		inner := map[string]bool{}
		maps.Copy(inner, fromBody)
		inner[loop.IterVar()] = t.inspect(loop.IterRange(), fromBody)
		t.inspect(loop.LoopStep(), inner)
	case ast.ListKind:
		for _, item := range e.AsList().Elements() {
			t.inspect(item, fromBody)
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			t.inspect(entry.AsMapEntry().Key(), fromBody)
			t.inspect(entry.AsMapEntry().Value(), fromBody)
		}
	case ast.StructKind:
		t.fallBack("the protobuf message " + e.AsStruct().TypeName())
		for _, field := range e.AsStruct().Fields() {
			t.inspect(field.AsStructField().Value(), fromBody)
		}
	}
	return false
}

func (t *tree) variable(name string) (variable, bool) {
	for _, v := range t.variables {
		if v.name == name {
			return v, true
		}
	}
	return variable{}, false
}

func (t *tree) fallBack(construct string) {
	if t.untranslated == "" {
		t.untranslated = construct
	}
}

func (t *tree) inspectChain(e ast.Expr, keys []string) {
	if field := spell(keys); len(keys) > 0 && !slices.Contains(t.fields, field) {
		t.fields = append(t.fields, field)
	}
	switch {
	case len(keys) == 0:
	case !slices.Contains(messageFields, keys[0]):
		help := fmt.Sprintf("fields of the body are under msg.json; msg itself has %s", strings.Join(messageFields, ", "))
		if near, ok := diag.Nearest(keys[0], messageFields); ok {
			help = fmt.Sprintf("did you mean %q?", near)
		} else if keys[0] == "body" {
			help = "the body is msg.json, or msg.bodyText as text"
		}
		t.fail(t.keySpan(e, len(keys)-1), fmt.Sprintf("msg has no field %q", keys[0]), help)
	case len(keys) == 1:
	case keys[0] == "json":
		t.reads = append(t.reads, translate.Read{Keys: keys[1:], At: t.extent(e)})
	case keys[0] == "attributes":
		t.inspectAttribute(keys[1:], t.extent(e), isPresenceTest(e))
	case keys[0] == "headers" && len(keys) == 2:
		t.inspectHeader(keys[1], t.keySpan(e, 0))
	case keys[0] == "query" && len(keys) == 2:
	case keys[0] == "query":
		t.futile(t.keySpan(e, len(keys)-3), "a query parameter is a string, and has no fields", fmt.Sprintf("write msg.query[%q]", strings.Join(keys[1:], ".")))
	case keys[0] == "bodyText":
		t.futile(t.keySpan(e, len(keys)-2), "msg.bodyText has no fields", "fields of the body are under msg.json, and its length is size(msg.bodyText)")
	case keys[0] == "headers":
		t.futile(t.keySpan(e, len(keys)-3), "a header is a string, and has no fields", "")
	default:
		t.futile(t.keySpan(e, len(keys)-2), "msg."+keys[0]+" has no fields", "")
	}
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// spell returns the CEL that selects keys from msg.
func spell(keys []string) string {
	text := "msg"
	for _, key := range keys {
		if identifier.MatchString(key) {
			text += "." + key
		} else {
			text += fmt.Sprintf("[%q]", key)
		}
	}
	return text
}

func (t *tree) inspectAttribute(keys []string, at translate.Span, presence bool) {
	name, dotted := translate.DottedAttribute(keys)
	if !dotted {
		return
	}
	help := fmt.Sprintf("write msg.attributes[%q]", name)
	if presence {
		help = fmt.Sprintf("write %q in msg.attributes", name)
	}
	t.futile(at, fmt.Sprintf("no message has the attribute %q: attributes are a flat map, with dots in their names", keys[0]), help)
}

// keySpan returns the span of the key that lies some selections before the last.
func (t *tree) keySpan(e ast.Expr, before int) translate.Span {
	for range before {
		e, _, _ = selection(e)
	}
	switch {
	case e.Kind() == ast.CallKind:
		return t.mark(e.AsCall().Args()[1])
	case isPresenceTest(e):
		return t.extent(e)
	}
	return t.mark(e)
}

func (t *tree) inspectHeader(name string, at translate.Span) {
	if canonical := message.CanonicalName(name); canonical != name {
		t.futile(at, fmt.Sprintf("no message has the header %q: names are in canonical form", name),
			fmt.Sprintf("write msg.headers[%q]", canonical))
	}
}

func (t *tree) inspectCall(e ast.Expr, fromBody map[string]bool) bool {
	name, args := e.AsCall().FunctionName(), operands(e.AsCall())
	body := make([]bool, len(args))
	for i, arg := range args {
		body[i] = t.inspect(arg, fromBody)
	}
	switch {
	case name == operators.Index || name == operators.Negate:
		return body[0]
	case slices.Contains(arithmetic, name):
		for i, arg := range args {
			if body[1-i] {
				t.inspectArithmetic(e, args[1-i], arg)
			}
		}
		return body[0] && body[1]
	case name == operators.Equals || name == operators.NotEquals:
		t.inspectEquality(args[0], args[1])
		t.inspectEquality(args[1], args[0])
	case name == "matches" && len(args) == 2:
		t.inspectPattern(args[1])
	case name == operators.In:
		key, literal := stringLiteral(args[0])
		switch keys, ok := t.chain(args[1]); {
		case !ok || !literal:
		case slices.Equal(keys, []string{"headers"}):
			t.inspectHeader(key, t.mark(args[0]))
		case slices.Equal(keys, []string{"attributes"}):
			t.inspectAttribute([]string{key}, t.mark(args[0]), true)
		}
	}
	return false
}

// inspectEquality reports a header that is compared with a number or a bool.
func (t *tree) inspectEquality(field, other ast.Expr) {
	if keys, ok := t.chain(field); !ok || len(keys) != 2 || keys[0] != "headers" || isPresenceTest(field) {
		return
	}
	switch literal := other.AsLiteral().(type) {
	case types.Int, types.Double, types.Bool:
		t.futile(t.mark(other), "a header is a string, so it never equals this", fmt.Sprintf(`write "%v"`, literal.Value()))
	}
}

func (t *tree) inspectArithmetic(e, number, other ast.Expr) {
	n, ok := other.AsLiteral().(types.Int)
	if !ok {
		return
	}
	fix := fmt.Sprintf("int(%s)", t.quote(t.extent(number)))
	if !isCall(e, operators.Modulo) {
		fix = fmt.Sprintf("%d.0 in place of %s, or %s", n, t.quote(t.mark(other)), fix)
	}
	t.futile(t.extent(e), "this always fails: a number in the body is a double, and CEL does no arithmetic between a double and an int", "write "+fix)
}

func (t *tree) inspectPattern(e ast.Expr) {
	pattern, ok := stringLiteral(e)
	if !ok {
		return
	}
	_, err := regexp.Compile(pattern)
	if bad := (*syntax.Error)(nil); errors.As(err, &bad) {
		t.fail(t.mark(e), fmt.Sprintf("invalid regular expression: %s: %q", bad.Code, bad.Expr), "the syntax is RE2's, without look-around or back-references")
	}
}
