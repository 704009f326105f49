package check

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	portMapping     = regexp.MustCompile(`^\d+:\d+$`)
	pathPattern     = regexp.MustCompile(`\*|/:\w|\{\w`)
	logstashField   = regexp.MustCompile(`%\{\[?(\w+)\]?\}`)
	bloblangMapping = regexp.MustCompile(`^root(?:\.[\w.]+)? = `)
	// nextStatement finds an assignment on the line after a call, which jq joins to that call.
	nextStatement = regexp.MustCompile(`(?m)^[^#\n]*\)[ \t]*\n\s*(\.\w[\w.]*)\s*=[^=]`)
	underJSON     = regexp.MustCompile(`^\$?\.json\.\w`)
)

// habits reports values that are valid here, and mean something else in the tools that users come from.
func (c *checker) habits(o *spec.Origin) {
	switch {
	case o.Key.Is == "address" && portMapping.MatchString(o.Text):
		o.Errorf(c.Diags, "%s is an address, and maps no ports", o.Label()).Helpf("write %q", o.Text[strings.Index(o.Text, ":"):])
	case o.Key.Is == "path" && o.Parent.Child("listen") != nil && o.Uses == nil && pathPattern.MatchString(o.Text):
		o.Errorf(c.Diags, "path is no pattern, and would match only itself").
			Helpf("end it with / to take all below it, and read the request's path as .subject")
	case o.Key.Is == "file" && o.Key.Name == "path" && strings.HasSuffix(o.Text, "/"):
		o.Errorf(c.Diags, "path names a folder").Helpf("add the name of a file")
	}
	switch v := o.Field.(type) {
	case *settings.Transform:
		c.stepHabits(v)
	case *settings.Template:
		c.templateHabits(o)
	case *string:
		if o.Key.Name == "body" && bloblangMapping.MatchString(*v) {
			o.Errorf(c.Diags, "body is text, so this mapping would be sent as written").Helpf("write the body itself")
		}
	case *int:
		if o.Key.Name == "attempts" && *v == 0 && o.Uses == nil {
			c.Warnf(v, "attempts: 0 takes the default").Helpf("write 1 for no retry")
		}
	case *time.Duration:
		if o.Key.Name == "timeout" && *v == 0 && o.Uses == nil {
			c.Warnf(v, "timeout: 0 takes the default, and does not lift the limit").Helpf("write the longest time to wait")
		}
	}
}

// templateHabits reports a field or a program that stands in a template with no braces around it.
func (c *checker) templateHabits(o *spec.Origin) {
	field := catalog.BareField.FindStringSubmatch(o.Text)
	if field == nil {
		field = logstashField.FindStringSubmatch(o.Text)
	}
	switch {
	case !tmpl.Literal(o.Text) || o.Key.Is == "key": // constantKey reports those
	case field != nil:
		o.Errorf(c.Diags, "%s would stay as written", field[0]).
			Helpf(`write "{{.json.%s}}" for the field, or '{{%q}}' for this text`, field[1], field[0])
	case bloblangMapping.MatchString(o.Text):
		o.Errorf(c.Diags, "%s is a template, so this mapping would be sent as text", o.Label()).
			Helpf(`write the text itself, with fields as in {{.json.id}}, or use a jq step`)
	}
}

func (c *checker) stepHabits(t *settings.Transform) {
	if !c.Has(&t.ContentType) {
		c.LoneFormPair(&t.Template, "content_type")
	}
	if t.Enrich != nil {
		c.URLParameter(&t.Enrich.URL)
	}
	if t.Headers != nil {
		for i, name := range t.Headers.Remove {
			if strings.Contains(name, "*") {
				c.Errorf(&t.Headers.Remove[i], "remove takes no pattern, so this would remove nothing").Helpf("list each header by its name")
			}
		}
	}
	for i, path := range t.Redact {
		if underJSON.MatchString(path) {
			c.Warnf(&t.Redact[i], `$ is the body itself, so this looks in a field named "json"`).
				Helpf("write $%s, or $['json']%[1]s if that is meant", strings.TrimPrefix(path, "$.json"))
		}
	}
	if t.JQ != "" {
		c.jqHabits(c.Of(&t.JQ))
	}
}

func (c *checker) jqHabits(o *spec.Origin) {
	query, err := gojq.Parse(o.Text)
	if err != nil { // the translator reports it
		return
	}
	tests := []gojq.Operator{gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe, gojq.OpAnd, gojq.OpOr}
	switch m := nextStatement.FindStringSubmatchIndex(o.Text); {
	case m != nil:
		o.Report(c.Diags, diag.Error, o.Within(translate.Span{From: m[2], To: m[3]}), "a new line starts no statement in jq, so this continues the line above").
			Helpf("start the line with |")
	case slices.Contains(tests, query.Op):
		c.Warnf(o.Field, "this replaces the body with true or false").Helpf("to drop messages, write select(...) or use a filter")
	case underJSON.MatchString(o.Text):
		c.Warnf(o.Field, `in jq, . is the body itself, so this looks in a field named "json"`).
			Helpf(`leave out .json, or write .["json"] if that is meant`)
	}
}
