package tmpl

import (
	"fmt"
	"math"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A builtin is a function that templates can call.
type builtin struct {
	least, most int
	usage       string
	translate   func(t *translator, c invocation) operand
}

const many = math.MaxInt

var builtins map[string]builtin

// The table is filled here because its functions lead back to it.
func init() {
	builtins = map[string]builtin{
		"and": {1, many, "A B…", (*translator).logic},
		"or":  {1, many, "A B…", (*translator).logic},
		"not": {1, 1, "VALUE", (*translator).not},
		"eq":  {2, many, "A B…", (*translator).compare},
		"ne":  {2, 2, "A B", (*translator).compare},
		"lt":  {2, 2, "A B", (*translator).compare},
		"le":  {2, 2, "A B", (*translator).compare},
		"gt":  {2, 2, "A B", (*translator).compare},
		"ge":  {2, 2, "A B", (*translator).compare},

		"len":     {1, 1, "VALUE", (*translator).length},
		"index":   {1, many, "VALUE KEY…", (*translator).index},
		"slice":   {1, 4, "VALUE FROM TO", (*translator).slice},
		"header":  {2, 2, ".headers NAME", (*translator).header},
		"default": {2, 2, "FALLBACK VALUE", (*translator).fallback},

		"json":     {1, 1, "VALUE", (*translator).json},
		"str":      {1, 1, "VALUE", (*translator).str},
		"join":     {2, 2, "SEPARATOR LIST", (*translator).join},
		"print":    {0, many, "", printer("Sprint")},
		"println":  {0, many, "", printer("Sprintln")},
		"printf":   {1, many, "FORMAT VALUE…", (*translator).printf},
		"html":     {0, many, "", escaper(runtimePackage, "HTML")},
		"js":       {0, many, "", escaper(runtimePackage, "JS")},
		"urlquery": {0, many, "", escaper("net/url", "QueryEscape")},

		"lower":     {1, 1, "TEXT", textual{pkg: "strings", name: "ToLower"}.translate},
		"upper":     {1, 1, "TEXT", textual{pkg: "strings", name: "ToUpper"}.translate},
		"trim":      {1, 1, "TEXT", textual{pkg: "strings", name: "TrimSpace"}.translate},
		"contains":  {2, 2, "PART TEXT", textual{pkg: "strings", name: "Contains", tests: true}.translate},
		"hasPrefix": {2, 2, "PREFIX TEXT", textual{pkg: "strings", name: "HasPrefix", tests: true}.translate},
		"replace":   {3, 3, "OLD NEW TEXT", textual{pkg: runtimePackage, name: "Replace", fails: true}.translate},
		"sha256":    {1, 1, "TEXT", (*translator).sha256},
		"b64enc":    {1, 1, "TEXT", textual{pkg: runtimePackage, name: "EncodeBase64"}.translate},
		"b64dec":    {1, 1, "TEXT", textual{pkg: runtimePackage, name: "DecodeBase64", fails: true}.translate},
		"now":       {0, 0, "", textual{pkg: runtimePackage, name: "Now"}.translate},
		"truncate":  {2, 2, "BYTES TEXT", (*translator).truncate},
	}
}

func (t *translator) call(c invocation) operand {
	fn, ok := builtins[c.name]
	if !ok || !t.accepts(c, fn.least, fn.most, fn.usage) { // the survey has reported an unknown name
		t.arguments(c)
		return null
	}
	return fn.translate(t, c)
}

// accepts checks the number of arguments.
func (t *translator) accepts(c invocation, least, most int, usage string) bool {
	if least <= c.count() && c.count() <= most {
		return true
	}
	want, help := fmt.Sprintf("%d arguments", least), ""
	if least == 1 {
		want = "1 argument"
	}
	if most == many {
		want = "at least " + want
	} else if most > least {
		want = fmt.Sprintf("%d to %d arguments", least, most)
	}
	if usage != "" {
		help = "write " + c.name + " " + usage + "; a piped value is the last argument"
	}
	t.problem(c.at, help, "%s takes %s, not %d", c.name, want, c.count())
	return false
}

// logic translates "and" and "or", which stop at the argument that decides.
func (t *translator) logic(c invocation) operand {
	var piped []operand
	for _, op := range c.piped {
		piped = append(piped, t.load(op))
	}
	var ops []operand
	blocks := []*block{t.block}
	for i := range c.count() {
		next := func() { ops = append(ops, piped...) }
		if i < len(c.args) {
			next = func() { ops = append(ops, t.load(t.argument(c.args[i]))) }
		}
		if i == 0 {
			next()
			continue
		}
		t.optional++
		blocks = append(blocks, t.nested(next))
		t.optional--
	}

	result, hint, convert := t.computed(kindBool, nil), "holds", t.truth
	if slices.ContainsFunc(ops, func(op operand) bool { return op.kind != kindBool }) {
		result.kind, result.loops, hint, convert = kindValue, 0, "chosen", t.value
	}
	l := t.declare(hint, convert(ops[0]))
	result.code, result.settled = jen.Id(l.name), true
	undecided := t.truth(result)
	if c.name == "or" {
		undecided = jen.Op("!").Add(undecided)
	}
	for i, b := range blocks[1:] {
		t.resume(b, func() { t.emit(jen.Id(l.name).Op("=").Add(convert(ops[i+1]))) })
		l.writes++
		t.emit(jen.If(undecided).Block(b.code...))
	}
	return result
}

func (t *translator) not(c invocation) operand {
	return t.computed(kindBool, jen.Op("!").Parens(t.truth(t.arguments(c)[0])))
}

var operators = map[string]string{"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}

func (t *translator) compare(c invocation) operand {
	ops := t.arguments(c)
	operator := operators[c.name]
	ordering := c.name != "eq" && c.name != "ne"
	for i, op := range ops {
		ops[i] = numeric(t.load(op))
	}
	a, b := ops[0], ops[1]
	for _, op := range ops {
		if ordering {
			t.need(op, translate.NeedsText)
		}
		switch {
		case op.kind == kindTime:
			return t.mistake(op.at, "compare its .Unix, or use .Before, .After or .Equal", "%s cannot compare a time", c.name)
		case op.kind == kindBool && ordering:
			return t.mistake(op.at, "", "%s cannot order booleans", c.name)
		case op.kind != kindValue && a.kind != kindValue && op.kind != a.kind:
			return t.mistake(c.at, "", "%s cannot compare %s with %s", c.name, a.kind, op.kind)
		}
	}
	if len(ops) == 2 && a.kind == b.kind && (a.kind == kindString || a.kind == kindInt) {
		return t.computed(kindBool, jen.Add(a.code).Op(operator).Add(b.code))
	}
	args := each(ops, t.value)
	if ordering {
		return t.computed(kindBool, jen.Add(t.try("order", helper("Compare", args...))).Op(operator).Lit(0))
	}
	equal := t.tried(kindBool, "equal", helper("Equal", args...))
	if c.name == "ne" {
		return t.computed(kindBool, jen.Op("!").Add(equal.code))
	}
	return equal
}

func each(ops []operand, convert func(operand) jen.Code) []jen.Code {
	codes := make([]jen.Code, len(ops))
	for i, op := range ops {
		codes[i] = convert(op)
	}
	return codes
}

func (t *translator) length(c invocation) operand {
	op := t.load(t.arguments(c)[0])
	if op.kind == kindString {
		return t.computed(kindInt, jen.Int64().Call(jen.Len(op.code)))
	}
	return t.tried(kindInt, "length", helper("Len", t.container(c, op)))
}

// container returns op, which the function of c looks into.
func (t *translator) container(c invocation, op operand) jen.Code {
	if op.kind >= kindInt && op.kind <= kindNamedInt {
		return t.mistake(op.at, "", "%s needs a string, array or object, not %s", c.name, op.kind).code
	}
	return t.held(op)
}

func (t *translator) index(c invocation) operand {
	ops := t.arguments(c)
	op, rest := ops[0], ops[1:]
	var keys []string
	for len(keys) < len(rest) && rest[len(keys)].text != nil {
		keys = append(keys, *rest[len(keys)].text)
	}
	switch {
	case len(keys) > 0 && op.inBody:
		path := t.read(op, keys, c.at)
		op = t.tried(kindValue, keys[len(keys)-1], helper("IndexAt", t.req.Unit.Doc(), t.req.Unit.Path(path...)))
		op.keys, op.inBody, op.loops, rest = path, true, 0, rest[len(keys):]
	case len(keys) > 0 && op.kind == kindMessage && slices.Contains(messageFields, keys[0]):
		op, _ = messageField(keys[0])
		rest = rest[1:]
	case len(rest) > 0 && rest[0].kind == kindString && (op.kind == kindHeaders || op.kind == kindAttributes):
		if len(keys) > 0 {
			op, rest = t.namedEntry(op, keys, c.at), rest[1:]
		} else {
			op, rest = t.entry(op, rest[0].code), rest[1:]
		}
	}
	if len(rest) == 0 && len(ops) > 1 {
		return op
	}
	args := []jen.Code{t.container(c, op)}
	for _, key := range rest {
		args = append(args, t.value(numeric(key)))
	}
	return t.tried(kindValue, "entry", helper("Index", args...))
}

func (t *translator) slice(c invocation) operand {
	ops := t.arguments(c)
	args := []jen.Code{t.container(c, ops[0])}
	for _, bound := range ops[1:] {
		args = append(args, t.as(kindInt, c.name, bound))
	}
	return t.tried(kindValue, "part", helper("Slice", args...))
}

func (t *translator) header(c invocation) operand {
	ops := t.arguments(c)
	headers, name := t.load(ops[0]), t.as(kindString, c.name, ops[1])
	switch {
	case headers.kind == kindValue:
		return t.computed(kindValue, helper("HeaderIn", headers.code, name))
	case headers.kind != kindHeaders:
		return t.mistake(headers.at, "write header .headers NAME", "header needs the headers here, not %s", headers.kind)
	case ops[1].text != nil:
		return t.entry(headers, jen.Lit(message.CanonicalName(*ops[1].text)))
	}
	return t.entry(headers, jen.Qual(translate.MessagePackage, "CanonicalName").Call(name))
}

func (t *translator) fallback(c invocation) operand {
	demanding := t.demanding
	t.demanding = false // what its arguments lack, it makes up for
	ops := t.arguments(c)
	t.demanding = demanding
	if k := ops[1].kind; k >= kindInt && k <= kindAttributes { // these are never missing
		t.load(ops[0])
		return ops[1]
	}
	own, values := ops[0].text, each(ops, t.value)
	result := operand{code: helper("Default", values...), defaulted: own != nil && *own == ""}
	result.encoded = ops[1].encoded || ops[1].kind == kindJSON
	t.defaulted = t.defaulted || result.defaulted
	if own == nil || result.encoded {
		return result
	}
	if _, isJSON := value.Parse(*own); isJSON { // such as "[]", which the template's author wrote as JSON
		result.bare = helper("Default", helper("Decode", ops[0].code), values[1])
	}
	return result
}
