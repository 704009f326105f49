package spec

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/internal/jsonpath"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// NamePattern is what the name of a relay, source, destination, route or store matches.
const NamePattern = `^[A-Za-z0-9][A-Za-z0-9_.-]*$`

var namePattern = regexp.MustCompile(NamePattern)

func (d *decoder) scalar(o *Origin, v reflect.Value) {
	o.Text, o.Uses = o.node.text, translate.Uses(o.node.text)
	if o.Key.Fixed && len(o.Uses) > 0 {
		o.Invalid = true
		o.Report(d.diags, diag.Error, o.Within(o.Uses[0].At), "%s cannot come from %v", o.Label(), o.Uses[0].Ref).
			Helpf("it decides what is compiled, and references are read only when the relay starts")
		return
	}
	if d.foreignSyntax(o, v.Type()) {
		o.Invalid = true
		return
	}
	err := set(v, o.Key, o.Text, len(o.Uses) > 0)
	if text, ok := o.withDefaults(); ok && err == nil {
		if err = set(reflect.New(v.Type()).Elem(), o.Key, text, false); err != nil {
			err = fmt.Errorf("with its default %w", err)
		}
	}
	o.Invalid = err != nil
	if err == nil {
		return
	}
	v.SetZero()
	if syntax, ok := errors.AsType[*jsonpath.SyntaxError](err); ok {
		o.Report(d.diags, diag.Error, o.Within(translate.Span{From: syntax.Offset}), "%s: %v", o.Label(), err)
		return
	}
	problem := o.Errorf(d.diags, "%s %v", o.Label(), err)
	if near, ok := diag.Nearest(o.Text, o.Key.Enum); ok {
		problem.Helpf("did you mean %q?", near)
	}
}

// withDefaults returns the text that o has if no variable is set, if every reference in it has a default that is not empty.
func (o *Origin) withDefaults() (string, bool) {
	text := o.Text
	for _, use := range slices.Backward(o.Uses) {
		if use.Default == "" {
			return "", false
		}
		text = text[:use.At.From] + use.Default + text[use.At.To:]
	}
	return text, o.Uses != nil
}

// set parses text into v. Text with references is parsed when the relay starts:
// a string keeps it, and any other field stays zero.
func set(v reflect.Value, k Key, text string, deferred bool) (err error) {
	if k.Required && strings.TrimSpace(text) == "" {
		return errors.New("must not be empty")
	}
	if t, ok := v.Addr().Interface().(*settings.Template); ok {
		t.Text = text
		if k.Is == "url" && !strings.Contains(text, "{{") {
			return scalar.URL(text, k.Schemes)
		}
		return nil
	}
	if v.Kind() == reflect.String {
		v.SetString(text)
		if deferred {
			return nil
		}
		return checkString(k, text)
	}
	if deferred {
		return nil
	}
	switch field := v.Addr().Interface().(type) {
	case *bool:
		*field, err = scalar.Bool(text)
	case *int:
		*field, err = scalar.Int(text, int(k.Min), int(k.Max))
	case *float64:
		*field, err = scalar.Float(text, k.Min, k.Max)
	case *time.Duration:
		*field, err = scalar.Duration(text)
	case *settings.Size:
		*(*int64)(field), err = scalar.Size(text)
	case *settings.Percent:
		*(*float64)(field), err = scalar.Percent(text)
	default:
		panic("spec: no parser for " + v.Type().String())
	}
	return err
}

func checkString(k Key, text string) error {
	switch {
	case text == "" && k.Field.Type != reflect.TypeFor[[]string]():
		return nil
	case len(k.Enum) > 0:
		return scalar.OneOf(text, k.Enum)
	case k.Is == "name" && !namePattern.MatchString(text):
		return errors.New(`must start with a letter or digit, and hold only those and "_", "." and "-"`)
	case k.Is == "token":
		return scalar.Token(text)
	case k.Is == "address":
		return scalar.Address(text)
	case k.Is == "path":
		return scalar.Path(text)
	case k.Is == "url":
		return scalar.URL(text, k.Schemes)
	case k.Is == "jsonpath":
		_, err := jsonpath.Parse(text)
		return err
	}
	return nil
}

var (
	escapedDefault = regexp.MustCompile(`\{\{\s*env\.\w+:-[^{}]*\}\}`)
	unescapeHTML   = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
)

// json decodes any YAML value as JSON.
func (d *decoder) json(o *Origin, v reflect.Value) {
	text, err := value.Append(nil, d.jsonValue(o, o.node))
	o.Invalid = o.Invalid || err != nil
	if err != nil {
		o.Errorf(d.diags, "%s: %v", o.Key.Name, err)
	}
	v.SetString(string(text))
	if !o.Key.Fixed && d.expect(o, mapping) {
		// A default may hold <, > and &, which JSON need not escape.
		o.Text = escapedDefault.ReplaceAllStringFunc(string(text), unescapeHTML.Replace)
		o.Uses = translate.Uses(o.Text)
		o.Invalid = o.Invalid || d.foreignSyntax(o, v.Type())
	}
}

func (d *decoder) jsonValue(o *Origin, n *node) value.Value {
	switch n.kind {
	case sequence:
		var items []value.Value
		for _, item := range n.items {
			items = append(items, d.jsonValue(o, item))
		}
		return value.Array(items)
	case mapping:
		var members []value.Member
		for _, e := range n.entries {
			members = append(members, value.Member{Key: e.key.text, Value: d.jsonValue(o, e.value)})
		}
		return value.Object(members)
	case null:
		return value.Null
	}
	if uses := translate.Uses(n.text); uses != nil && o.Key.Fixed {
		o.Invalid = true
		o.Report(d.diags, diag.Error, n.at, "%s is built into the relay, so it cannot use %v", o.Key.Name, uses[0].Ref)
	}
	switch n.tag {
	case "!!bool":
		return value.Bool(strings.EqualFold(n.text, "true"))
	case "!!int", "!!float":
		digits := strings.ReplaceAll(n.text, "_", "")
		if v, ok := value.Parse(digits); ok {
			return v
		}
		if f, err := strconv.ParseFloat(digits, 64); err == nil {
			return value.Float(f)
		}
		if i, err := strconv.ParseInt(digits, 0, 64); err == nil {
			return value.Int(i)
		}
	}
	return value.String(n.text)
}
