package cel

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dave/jennifer/jen"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	rt "github.com/hikyakuc/hikyakuc/runtime/expr/cel"
)

// A signature is a function with the number of its operands, counting a target.
type signature struct {
	name  string
	arity int
}

// A method of Value implements a function.
type method struct {
	name   string
	builds bool // its result may be new memory of any size
}

var methods = map[signature]method{
	{operators.LogicalNot, 1}:    {name: "Not"},
	{operators.Negate, 1}:        {name: "Negate"},
	{operators.Equals, 2}:        {name: "Equal"},
	{operators.NotEquals, 2}:     {name: "NotEqual"},
	{operators.Less, 2}:          {name: "Less"},
	{operators.LessEquals, 2}:    {name: "LessEqual"},
	{operators.Greater, 2}:       {name: "Greater"},
	{operators.GreaterEquals, 2}: {name: "GreaterEqual"},
	{operators.Add, 2}:           {name: "Add", builds: true},
	{operators.Subtract, 2}:      {name: "Subtract"},
	{operators.Multiply, 2}:      {name: "Multiply"},
	{operators.Divide, 2}:        {name: "Divide"},
	{operators.Modulo, 2}:        {name: "Modulo"},
	{operators.Index, 2}:         {name: "Index"},
	{operators.In, 2}:            {name: "In"},
	{"size", 1}:                  {name: "Size"},

	{"type", 1}:      {name: "TypeOf"},
	{"bool", 1}:      {name: "ToBool"},
	{"bytes", 1}:     {name: "ToBytes"},
	{"double", 1}:    {name: "ToDouble"},
	{"duration", 1}:  {name: "ToDuration"},
	{"int", 1}:       {name: "ToInt"},
	{"string", 1}:    {name: "ToString"},
	{"timestamp", 1}: {name: "ToTimestamp"},
	{"uint", 1}:      {name: "ToUint"},

	{"charAt", 2}:        {name: "CharAt"},
	{"contains", 2}:      {name: "Contains"},
	{"endsWith", 2}:      {name: "EndsWith"},
	{"format", 2}:        {name: "Format", builds: true},
	{"indexOf", 2}:       {name: "IndexOf"},
	{"indexOf", 3}:       {name: "IndexOfFrom"},
	{"join", 1}:          {name: "Join", builds: true},
	{"join", 2}:          {name: "JoinWith", builds: true},
	{"lastIndexOf", 2}:   {name: "LastIndexOf"},
	{"lastIndexOf", 3}:   {name: "LastIndexOfFrom"},
	{"lowerAscii", 1}:    {name: "LowerASCII", builds: true},
	{"replace", 3}:       {name: "Replace", builds: true},
	{"replace", 4}:       {name: "ReplaceN", builds: true},
	{"reverse", 1}:       {name: "Reverse", builds: true},
	{"split", 2}:         {name: "Split", builds: true},
	{"split", 3}:         {name: "SplitN", builds: true},
	{"startsWith", 2}:    {name: "StartsWith"},
	{"strings.quote", 1}: {name: "Quote", builds: true},
	{"substring", 2}:     {name: "SubstringFrom"},
	{"substring", 3}:     {name: "Substring"},
	{"trim", 1}:          {name: "Trim"},
	{"upperAscii", 1}:    {name: "UpperASCII", builds: true},

	{"getDate", 1}:         {name: "GetDate"},
	{"getDayOfMonth", 1}:   {name: "GetDayOfMonth"},
	{"getDayOfWeek", 1}:    {name: "GetDayOfWeek"},
	{"getDayOfYear", 1}:    {name: "GetDayOfYear"},
	{"getFullYear", 1}:     {name: "GetFullYear"},
	{"getHours", 1}:        {name: "GetHours"},
	{"getMilliseconds", 1}: {name: "GetMilliseconds"},
	{"getMinutes", 1}:      {name: "GetMinutes"},
	{"getMonth", 1}:        {name: "GetMonth"},
	{"getSeconds", 1}:      {name: "GetSeconds"},
}

var (
	comparisons = map[string]string{
		operators.Equals: "==", operators.NotEquals: "!=",
		operators.Less: "<", operators.LessEquals: "<=", operators.Greater: ">", operators.GreaterEquals: ">=",
	}
	opposites   = map[string]string{"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
	stringTests = map[string]string{"startsWith": "HasPrefix", "endsWith": "HasSuffix", "contains": "Contains"}
)

func (g *generator) call(e ast.Expr) operand {
	name, args := e.AsCall().FunctionName(), operands(e.AsCall())
	switch {
	case name == operators.LogicalAnd || name == operators.LogicalOr:
		return g.junction(e)
	case name == operators.Conditional:
		return g.conditional(args[0], args[1], args[2])
	case name == "dyn":
		return g.expr(args[0])
	case name == "matches":
		return g.matches(e, g.expr(args[0]), g.expr(args[1]))
	case name == operators.In:
		return g.membership(e, args[0], args[1])
	case strings.HasPrefix(name, "get") && len(args) == 2:
		return g.apply(e, name, g.inZone(g.expr(args[0]), args[1]))
	}
	return g.apply(e, name, g.exprs(args)...)
}

// membership is item in container.
func (g *generator) membership(e, item, container ast.Expr) operand {
	key, literal := stringLiteral(item)
	if keys, ok := g.chain(container); ok && literal && len(keys) == 1 && lookups[keys[0]] != "" {
		o, _ := g.read([]string{keys[0], key}, true)
		return o
	}
	o := g.expr(item)
	if choices, ok := stringList(container); ok && o.stage == perMessage && !g.req.NoFold {
		slices.Sort(choices)
		sorted := jen.Index().String().ValuesFunc(func(list *jen.Group) {
			for _, choice := range choices {
				list.Lit(choice)
			}
		})
		return operand{expr: o.value().Dot("Among").Call(g.declare("choices", constant, sorted))}
	}
	return g.apply(e, operators.In, o, g.expr(container))
}

// stringList returns the items of a list of string literals.
func stringList(e ast.Expr) (items []string, ok bool) {
	for _, element := range e.AsList().Elements() {
		item, ok := stringLiteral(element)
		if !ok {
			return nil, false
		}
		items = append(items, item)
	}
	return items, e.Kind() == ast.ListKind
}

// apply calls a function of CEL, which is plain Go where the types allow.
func (g *generator) apply(e ast.Expr, name string, args ...operand) operand {
	if o, ok := native(name, args); ok {
		return o
	}
	m := methods[signature{name, len(args)}]
	o := g.invoke(e, m.name, args...)
	if m.builds {
		return g.charged("Built", o)
	}
	return o
}

func (g *generator) invoke(e ast.Expr, method string, args ...operand) operand {
	return g.compute(e, args,
		func(args []jen.Code) jen.Code { return jen.Add(args[0]).Dot(method).Call(args[1:]...) },
		func(args []rt.Value) rt.Value {
			in := make([]reflect.Value, len(args))
			for i, arg := range args {
				in[i] = reflect.ValueOf(arg)
			}
			return in[0].MethodByName(method).Call(in[1:])[0].Interface().(rt.Value)
		})
}

// native spells an operation that cannot fail, on operands of one Go type.
func native(name string, args []operand) (operand, bool) {
	a, b := args[0], args[len(args)-1]
	o := operand{typ: goBool, stage: min(a.stage, b.stage)}
	switch {
	case a.typ == boxed || a.typ != b.typ || !slices.ContainsFunc(args, func(o operand) bool { return o.known == nil }):
	case name == operators.Equals || name == operators.NotEquals || comparisons[name] != "" && a.typ != goBool:
		o.expr, o.infix = a.term().Op(comparisons[name]).Add(b.term()), true
		o.not = a.term().Op(opposites[comparisons[name]]).Add(b.term())
	case name == operators.LogicalNot && a.typ == goBool:
		o = a.negated()
	case stringTests[name] != "" && a.typ == goString:
		o.expr = jen.Qual("strings", stringTests[name]).Call(a.expr, b.expr)
	case name == "size" && a.typ == goString:
		o.expr, o.typ = helper("Length", a.expr), goInt
	}
	return o, o.expr != nil
}

// inZone shifts a timestamp. It is never folded: a named zone is the relay's to look up.
func (g *generator) inZone(timestamp operand, zoneExpr ast.Expr) operand {
	zone, load := g.expr(zoneExpr), jen.Qual(zonePackage, "Load")
	if name, ok := zone.knownNative().(string); ok {
		if err, ok := rt.Timestamp(time.Time{}).InZone(*zone.known, time.LoadLocation).Native().(error); ok {
			g.futile(g.extent(zoneExpr), "this always fails: "+err.Error(), `a zone is written as "Europe/Paris", "UTC" or "+01:00"`)
		}
		if name == "UTC" || strings.Contains(name, ":") {
			load = jen.Nil()
		}
	}
	return g.compute(zoneExpr, []operand{timestamp, zone},
		func(args []jen.Code) jen.Code { return jen.Add(args[0]).Dot("InZone").Call(args[1], load) }, nil)
}
