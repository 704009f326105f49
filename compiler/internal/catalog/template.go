package catalog

import (
	"regexp"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	// BareField matches a field as jq, JSONPath, CEL and Bloblang spell it.
	BareField     = regexp.MustCompile(`^(?:\.json|msg\.json|this|\$)?\.([A-Za-z_]\w*(?:\.\w+)*)$`)
	pathParameter = regexp.MustCompile(`/(:(\w+)|\{(\w+)\})(?:[/?]|$)`)
	loneFormPair  = regexp.MustCompile(`^[\w.\[\]-]+=\{\{[^{}]*\}\}\s*$`)
)

// URLParameter reports a placeholder such as :id in a URL, which is no template.
func (c *Checker) URLParameter(url *settings.Template) {
	o := c.Of(url)
	if o == nil || o.Invalid {
		return
	}
	if m := pathParameter.FindStringSubmatchIndex(o.Text); m != nil {
		text := o.Text[m[2]:m[3]]
		o.Report(c.Diags, diag.Error, o.Within(translate.Span{From: m[2], To: m[3]}), "%s would stay as written", text).
			Helpf("write {{.json.%s}} for the field, or percent-encode this text", strings.Trim(text, ":{}"))
	}
}

// LoneFormPair asks for the type of a body such as text={{.json.text}}. It is not escaped
// unless it is a form, and it may go out under the label of its caller's form.
func (c *Checker) LoneFormPair(body *settings.Template, where string) {
	if loneFormPair.MatchString(body.Text) && !tmpl.Literal(body.Text) && !strings.Contains(body.Text, "urlquery") {
		c.Errorf(body, "this may be a form or plain text, which are escaped differently").
			Helpf("set %s to application/x-www-form-urlencoded or text/plain", where)
	}
}

// LiteralHeader reports a header whose text can never be sent.
func (c *Checker) LiteralHeader(o *spec.Origin) {
	if o.Key.Is == "header" && tmpl.Literal(o.Text) && strings.ContainsAny(o.Text, "\r\n\x00") {
		o.Report(c.Diags, diag.Error, o.At, "%s holds a line break or NUL, which fails every message", o.Label()).
			Helpf("write it on one line, or after >-")
	}
}
