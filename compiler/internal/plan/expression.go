package plan

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/cel"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/jq"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform/validate"
)

const maxExpressionBytes = 64 << 10

// localTime finds what reads the zone of TZ, in jq or in a template.
var localTime = regexp.MustCompile(`\b(strf)?localtime\b|\.Local\b`)

// Language is what an expression is written in.
type Language string

// The three languages of a spec.
const (
	CEL      Language = "cel"
	JQ       Language = "jq"
	Template Language = "template"
)

// An Expression is a piece of the spec that became a Go function.
type Expression struct {
	Name     string // of the function
	Language Language
	Origin   *spec.Origin
	// Place is FILE:LINE of its start.
	Place string
	translate.Result
}

// translate turns the value into Go if it is an expression.
func (p *planner) translate(o *spec.Origin) {
	if o.Invalid || o.Text == "" {
		return
	}
	e, translator, helpers := &Expression{Origin: o}, cel.Translate, "expr/cel"
	switch o.Field.(type) {
	case *settings.CEL:
		e.Language = CEL
	case *settings.JQ:
		if namesFormat(o) {
			return
		}
		e.Language, translator, helpers = JQ, jq.Translate, "expr/jq"
		if o.Key.Name == "split" {
			translator = jq.TranslateParts
			if o.Kind == "source" { // whose dedupe may go by the bytes of an item, however its server orders the keys
				translator = jq.TranslateAll
			}
		}
	case *settings.Template:
		place := placeOf(o)
		// A reference in a body may need escaping, which takes code.
		escapes := slices.Contains([]tmpl.Place{tmpl.Body, tmpl.JSONBody, tmpl.FormBody, tmpl.MarkupBody}, place)
		if tmpl.Literal(o.Text) && (len(o.Uses) == 0 || !escapes) {
			return
		}
		e.Language, helpers = Template, "expr/tmpl"
		translator = func(req translate.Request) translate.Result { return tmpl.Translate(req, place) }
	default:
		return
	}
	if len(o.Text) > maxExpressionBytes {
		o.Errorf(p.diags, "%s is longer than the limit of 64KiB for an expression", o.Label())
		return
	}
	e.Name = p.Unit.Claim(nameWords(o)...)
	request := translate.Request{Func: e.Name, Text: o.Text, Unit: p.Unit, Import: p.importer(o)}
	request.Place = func(offset int) string { return p.Spec.Place(o.Within(translate.Span{From: offset})) }
	e.Place = request.Place(0)
	if route, ok := o.Parent.Field.(*settings.Route); ok && o.Field == &route.Filter {
		request.Common = p.common
	}
	request.HasRow = seesRow(o)
	e.Result = translator(request)
	for _, problem := range e.Problems {
		severity := diag.Error
		if problem.Warning && !problem.Futile {
			severity = diag.Warning
		}
		o.Report(p.diags, severity, positionIn(o, problem.In, problem.At), "%s: %s", o.Label(), problem.Message).Help = problem.Help
	}
	p.ReadsLocalTime = p.ReadsLocalTime || localTime.MatchString(o.Text+e.Linked)
	p.Expressions, p.expressions[o] = append(p.Expressions, e), e
	p.link(helpers, "", o.Field)
	if e.Interpreted != "" {
		p.link(helpers+"/interpreter", "", o.Field)
	}
}

// nameWords returns the words of a function's name: its owner's, then what it is.
func nameWords(o *spec.Origin) []string {
	owner := o.Name
	if owner == "" {
		owner = o.Kind
	}
	key, entry, _ := strings.Cut(o.Label(), ".")
	switch {
	case o.Key.Is == "header":
		key = "header"
	case key == "jq" || key == "url":
		key = strings.ToUpper(key)
	}
	return []string{owner, entry, key}
}

// function returns the function of the expression that field points to, or nil if there is none.
func (p *planner) function(field any) Node {
	e := p.expressions[p.Spec.Of(field)]
	if e == nil {
		return nil
	}
	return call(runtime("message", "At"), Const{e.Place}, p.withReferences(e))
}

// withReferences returns the function of e, given the values of its references.
func (p *planner) withReferences(e *Expression) Node {
	if len(e.Refs) == 0 {
		return Name{Name: e.Name}
	}
	f := call(Name{Name: e.Name})
	for _, ref := range e.Refs {
		arg := p.lookup(ref)
		if need := e.Needs[ref]; need != 0 {
			arg = env("Operand", Const{e.Origin.Path}, Const{ref.Name}, arg, Const{needNames[need]})
		}
		f.Args = append(f.Args, arg)
	}
	return f
}

var needNames = map[translate.Need]string{translate.NeedsText: "value", translate.NeedsNumber: "number", translate.NeedsBool: "boolean"}

// condition is function for a condition. Its role, "Filter" or "When", says what a missing field makes of it.
func (p *planner) condition(role string, field *settings.CEL) Node {
	e := p.expressions[p.Spec.Of(field)]
	if e == nil {
		return nil
	}
	return call(runtime("expr/cel", role), append([]Node{Const{e.Place}, p.withReferences(e)}, texts(e.Fields)...)...)
}

func (p *planner) readSchema(check *settings.SchemaCheck) (documents []validate.Document) {
	var err error
	o := p.Spec.Of(&check.Schema)
	if o != nil && !o.Invalid {
		documents, err = inlineSchema([]byte(check.Schema), filepath.Dir(o.At.File.Name))
	} else if o = p.Spec.Of(&check.File); o != nil && !o.Invalid {
		documents, err = schemaFromFile(check.File, filepath.Dir(o.At.File.Name))
	}
	if err != nil {
		o.Errorf(p.diags, "validate: %v", err)
	}
	p.schemas[check] = documents
	return documents
}

// namesFormat reports whether o is a key split, with a value that is not jq.
func namesFormat(o *spec.Origin) bool {
	return o.Key.Name == "split" && (o.Text == string(settings.SplitLines) || o.Text == string(settings.SplitCSV))
}

// seesRow reports whether o is evaluated in an attempt of a destination that has a table.
func seesRow(o *spec.Origin) bool {
	for ; o.Parent != nil; o = o.Parent {
		if d, ok := o.Parent.Field.(*settings.Destination); ok {
			return d.Per != nil && d.Per.Table != "" && o.Key.Name != "per" && o.Key.Name != "deliver_at"
		}
	}
	return false
}
