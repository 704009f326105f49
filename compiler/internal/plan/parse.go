package plan

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/pattern"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform/parse"
)

const parsers = "transform/parse"

var (
	fieldTypes = map[string]parse.Type{"number": parse.Number, "boolean": parse.Boolean}
	typeNames  = [...]string{parse.Number: "Number", parse.Boolean: "Boolean"}
	opNames    = [...]string{
		parse.Match: "Match", parse.Literal: "Literal", parse.Take: "Take", parse.Greedy: "Greedy", parse.Lazy: "Lazy",
		parse.Either: "Either", parse.Jump: "Jump", parse.Save: "Save", parse.TextStart: "TextStart", parse.TextEnd: "TextEnd",
		parse.LineStart: "LineStart", parse.LineEnd: "LineEnd", parse.WordEdge: "WordEdge", parse.NoWordEdge: "NoWordEdge",
	}
	// typedFields are those that types may name, for the formats whose fields are known.
	typedFields = map[string][]string{
		"access_log": {"client", "ident", "user", "method", "path", "protocol", "request", "status", "bytes", "referrer", "user_agent", "extra"},
		"syslog":     {"host", "app", "pid", "msgid", "message"},
	}
)

// compilePattern returns the pattern of s, if it has a valid one, and reports its faults and those of its types.
func (p *planner) compilePattern(s *settings.Parse) (compiled *pattern.Compiled) {
	types := parse.Types{}
	for _, t := range s.Types {
		types[t.Name] = fieldTypes[t.Value]
	}
	o, compile := p.Spec.Of(&s.Regex), pattern.Regex
	if o == nil {
		o, compile = p.Spec.Of(&s.Grok), pattern.Grok
	}
	names := typedFields[s.Format]
	if o != nil && !o.Invalid {
		if len(o.Text) > maxExpressionBytes {
			o.Errorf(p.diags, "%s is longer than the limit of 64KiB for a pattern", o.Label())
			return nil
		}
		c, problem := compile(o.Text, types)
		if problem != nil {
			o.Report(p.diags, diag.Error, o.Within(problem.At), "%s: %s", o.Label(), problem.Message).Help = problem.Help
			return nil
		}
		compiled, names = c, c.Names
	}
	for i, t := range s.Types {
		if names != nil && !slices.Contains(names, t.Name) {
			p.Spec.Of(&s.Types[i].Name).Errorf(p.diags, "types: there is no text field %q", t.Name).Help = diag.DidYouMean(t.Name, names)
		}
	}
	return compiled
}

func (p *planner) parse(s *settings.Parse) Node {
	var types []Node
	for _, t := range s.Types {
		types = append(types, Composite{Items: []Item{{"Name", Const{t.Name}}, {"Type", typeName(fieldTypes[t.Value])}}})
	}
	typed := orNil(list(runtime(parsers, "Field"), types))
	var parser Call
	switch s.Format {
	case "access_log":
		parser = call(runtime(parsers, "AccessLog"), typed)
	case "logfmt":
		parser = call(p.link(parsers+"/logfmt", "Parser", s, "github.com/go-logfmt/logfmt"), typed)
	case "syslog":
		parser = call(p.link(parsers+"/syslog", "Parser", s, "github.com/leodido/go-syslog/v4"), typed)
	default:
		parser = call(runtime(parsers, "Regex"), p.pattern(s))
	}
	return call(p.link(parsers, "Step", s), p.arguments(s), parser)
}

func (p *planner) pattern(s *settings.Parse) Node {
	c := p.compilePattern(s) // which has no faults by now
	var fallback Node
	if c.NeedsRegexp {
		fallback = call(p.link(parsers+"/fallback", "Regexp", s), Const{c.Source})
	}
	return fields(&Type{Name: runtime(parsers, "Pattern")},
		Item{"Groups", Const{c.Groups}},
		Item{"Fields", patternFields(c.Fields)},
		Item{"Program", list(runtime(parsers, "Instruction"), each(c.Program, instruction))},
		Item{"Fallback", fallback},
	)
}

func patternFields(all []parse.Field) Node {
	return list(runtime(parsers, "Field"), each(all, func(f *parse.Field) Node {
		groups := each(f.Groups, func(n *int) Node { return Const{*n} })
		return fields(nil, Item{"Name", Const{f.Name}}, Item{"Type", typeName(f.Type)},
			Item{"Groups", list(Name{Name: "int"}, groups)}, Item{"Fields", patternFields(f.Fields)})
	}))
}

func typeName(t parse.Type) Node {
	if t == parse.String {
		return nil
	}
	return runtime(parsers, typeNames[t])
}

func instruction(in *parse.Instruction) Node {
	return fields(nil, Item{"Op", runtime(parsers, opNames[in.Op])}, Item{"Text", nonZero(in.Text)}, Item{"Class", nonZero(in.Class)},
		Item{"Partial", nonZero(in.Partial)}, Item{"Min", nonZero(in.Min)}, Item{"Max", nonZero(in.Max)}, Item{"N", nonZero(in.N)},
		Item{"Next", nonZero(in.Next)})
}

func nonZero[T comparable](v T) Node {
	var zero T
	if v == zero {
		return nil
	}
	return Const{v}
}
