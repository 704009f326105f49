package tmpl

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

var messageFields = strings.Fields("id source protocol subject headers query contentType bodyText json attributes receivedAt")

func messageField(name string) (operand, bool) {
	msg := jen.Id("msg")
	switch name {
	case "id":
		return operand{kind: kindString, code: msg.Dot("ID").Call()}, true
	case "source", "protocol", "subject":
		return operand{kind: kindString, code: msg.Dot(exported(name)), settled: true, subject: name == "subject"}, true
	case "contentType", "bodyText":
		return operand{kind: kindString, code: msg.Dot(exported(name)).Call(), encoded: name == "bodyText"}, true
	case "receivedAt":
		return operand{kind: kindTime, code: msg.Dot("ReceivedAt"), settled: true}, true
	case "headers":
		return operand{kind: kindHeaders}, true
	case "query":
		return operand{kind: kindValue, code: jen.Qual(translate.MessagePackage, "Query").Call(msg)}, true
	case "attributes":
		return operand{kind: kindAttributes}, true
	case "json":
		return operand{kind: kindPath, inBody: true}, true
	}
	return operand{}, false
}

func exported(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

// fields follows a chain of names, which ends at the end of at, from op. If the
// last is a method, it gets the arguments of c.
func (t *translator) fields(op operand, names []string, at translate.Span, c invocation) operand {
	for ; len(names) > 0; names = names[1:] {
		name := names[0]
		from := at.To - len(strings.Join(names, "."))
		nameAt := translate.Span{From: from, To: from + len(name)}
		switch op.kind {
		case kindPath, kindValue:
			if c.count() > 0 {
				return t.notAFunction(at)
			}
			return t.members(op, names, at)
		case kindTime, kindNamedInt:
			call := invocation{at: nameAt}
			if len(names) == 1 {
				call, c = c, invocation{}
			}
			call.name = name
			op = t.method(op, call, nameAt)
		case kindMessage:
			if name == "row" {
				if !t.req.HasRow {
					return t.mistake(nameAt, "", ".row is only for the templates of a destination with per.table, and not for per.key")
				}
				op = t.computed(kindValue, helper("Row", jen.Id("msg")))
				continue
			}
			var ok bool
			if op, ok = messageField(name); !ok {
				return t.mistake(nameAt, suggest(name, messageFields, "a field of the body is written .json."+name),
					"a message has no field %q", name)
			}
		case kindHeaders, kindAttributes:
			op = t.namedEntry(op, names, at)
		default:
			return t.mistake(nameAt, "", "%s has no field %q", op.kind, name)
		}
	}
	if c.count() > 0 {
		return t.notAFunction(at)
	}
	return op
}

// namedEntry is entry for the first of some keys that are written in the template.
func (t *translator) namedEntry(of operand, keys []string, at translate.Span) operand {
	if of.kind == kindHeaders {
		return t.entry(of, jen.Lit(message.CanonicalName(keys[0])))
	}
	if name, dotted := translate.DottedAttribute(keys); dotted {
		return t.mistake(at, "write index .attributes "+strconv.Quote(name),
			"no message has the attribute %q: attributes are a flat map, with dots in their names", keys[0])
	}
	return t.entry(of, jen.Lit(keys[0]))
}

// entry returns the header or attribute with exactly that name.
func (t *translator) entry(of operand, name jen.Code) operand {
	fn := "Header"
	if of.kind == kindAttributes {
		fn = "Attribute"
	}
	return t.computed(kindValue, helper(fn, jen.Id("msg"), name))
}

func (t *translator) members(op operand, keys []string, at translate.Span) operand {
	path := t.read(op, keys, at)
	if op.inBody && (op.kind == kindPath || op.present) {
		return operand{kind: kindPath, keys: path, inBody: true}
	}
	fn, args := "Field", []jen.Code{t.held(op)}
	if op.item {
		fn = "ItemField"
	}
	for _, key := range keys {
		args = append(args, jen.Lit(key))
	}
	member := t.tried(kindValue, keys[len(keys)-1], helper(fn, args...))
	member.keys, member.inBody = path, op.inBody
	return member
}

// read notes that keys are read from op, and returns their path if op is in the body.
func (t *translator) read(op operand, keys []string, at translate.Span) []string {
	if !op.inBody {
		return nil
	}
	path := slices.Concat(op.keys, keys)
	if !slices.ContainsFunc(t.result.Reads, func(r translate.Read) bool { return r.At == at }) {
		t.result.Reads = append(t.result.Reads, translate.Read{Keys: path, At: at})
	}
	return path
}

// A method is one of time.Time.
type method struct {
	result kind
	params []kind
}

var methods = map[string]method{
	"Unix": {result: kindInt}, "UnixMilli": {result: kindInt}, "UnixMicro": {result: kindInt}, "UnixNano": {result: kindInt},
	"Year": {result: kindInt}, "YearDay": {result: kindInt}, "Day": {result: kindInt},
	"Hour": {result: kindInt}, "Minute": {result: kindInt}, "Second": {result: kindInt}, "Nanosecond": {result: kindInt},
	"Month": {result: kindNamedInt}, "Weekday": {result: kindNamedInt},
	"UTC": {result: kindTime}, "Local": {result: kindTime},
	"IsZero": {result: kindBool}, "String": {result: kindString},

	"Format":   {kindString, []kind{kindString}},
	"Add":      {kindTime, []kind{kindInt}},
	"Round":    {kindTime, []kind{kindInt}},
	"Truncate": {kindTime, []kind{kindInt}},
	"AddDate":  {kindTime, []kind{kindInt, kindInt, kindInt}},
	"Before":   {kindBool, []kind{kindTime}},
	"After":    {kindBool, []kind{kindTime}},
	"Equal":    {kindBool, []kind{kindTime}},
	"Compare":  {kindInt, []kind{kindTime}},
}

func (t *translator) method(receiver operand, c invocation, at translate.Span) operand {
	m, ok := methods[c.name]
	switch {
	case receiver.kind == kindNamedInt && c.name != "String":
		return t.mistake(at, "", "a month or weekday has no method %q", c.name)
	case !ok:
		return t.mistake(at, suggest(c.name, slices.Sorted(maps.Keys(methods)), ""), "a time has no method %q", c.name)
	case !t.accepts(c, len(m.params), len(m.params), ""):
		return null
	}
	var args []jen.Code
	for i, op := range t.arguments(c) {
		arg := t.as(m.params[i], c.name, op)
		if c.name == "AddDate" {
			arg = jen.Int().Call(arg)
		} else if m.params[i] == kindInt {
			arg = jen.Qual("time", "Duration").Call(arg)
		}
		args = append(args, arg)
	}
	call := jen.Add(receiver.code).Dot(c.name).Call(args...)
	if c.name == "Format" {
		call = helper("Format", receiver.code, args[0])
	} else if m.result == kindInt && !strings.HasPrefix(c.name, "Unix") {
		call = jen.Int64().Call(call)
	}
	return t.computed(m.result, call)
}
