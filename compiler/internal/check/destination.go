package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) destination(d *settings.Destination) {
	if driver, _ := catalog.Destinations.Of(d.Type, d.Driver); driver.Stream {
		c.Ignored("on type "+d.Type+", where a write that blocks pauses the source", &d.Timeout)
	}
	if writesBodyAlone(d.Driver) {
		c.Ignored("with format: body and no body template, as no header is written", &d.IdempotencyHeader)
	}
	if !c.entered[d.Name] && c.fellBackTo[d.Name] {
		c.Ignored("on a destination that is only a fallback; the first of the chain decides", &d.Deadline, &d.Required, &d.DeliverAfter, &d.DeliverAt, &d.Batch, &d.Hold)
	}
	c.features(d)
	c.redactedFallbacks(d)
	c.splitDestination(d)
	c.per(d)
	for i := range d.Transforms {
		if v := d.Transforms[i].Validate; v != nil {
			c.Refuse("is for a route's validate; on a destination, use fallback", &v.OnInvalid)
		}
	}
}

func writesBodyAlone(keys settings.Driver) bool {
	if file, ok := keys.(*settings.FileOutput); ok {
		keys = &file.LineOutput
	}
	out, ok := keys.(*settings.LineOutput)
	return ok && out.Format == "body" && !out.Body.IsSet()
}

func (c *checker) literalURL(o *spec.Origin) {
	if o.Key.Is != "url" {
		return
	}
	if !tmpl.Literal(o.Text) {
		c.templatedURL(o)
	}
	if scheme, _, ok := strings.Cut(o.Text, "://"); ok && !strings.Contains(scheme, "{{") && !slices.Contains(o.Key.Schemes, strings.ToLower(scheme)) {
		o.Errorf(c.Diags, "%s must start with %s://", o.Key.Name, strings.Join(o.Key.Schemes, ":// or "))
	}
}

func (c *checker) deadLetter(d *settings.DeadLetter) {
	c.Ignored("on dead_letter", &d.Retry.RetryOn)
	if d.Type == "group" {
		c.Errorf(&d.Type, "dead_letter cannot be a group").Helpf("name further destinations in its fallback")
	}
	for i, name := range d.Fallback {
		if next := c.Destination(name); next != nil && (next.Type == "group" || next.Shadow) {
			c.Errorf(&d.Fallback[i], "%q is a group or a shadow, and cannot keep dead letters", name)
		}
		if o := c.Of(&d.Fallback[i]); name != "stdout" && name != "stderr" && !o.Invalid {
			c.resolve(o, o.At, "destination", name)
		}
	}
}

var errorTag = regexp.MustCompile(`^(?i:connect|timeout|template|egress|oauth2|io|[45]xx|[1-5][0-9][0-9])$|:|\{\{`)

func (c *checker) retry(r *settings.Retry) {
	for _, tags := range [][]string{r.RetryOn, r.NeverOn} {
		for i, tag := range tags {
			if o := c.Of(&tags[i]); !o.Invalid && !errorTag.MatchString(tag) {
				o.Report(c.Diags, diag.Warning, o.At, "no error has the tag %q", tag).
					Helpf("use connect, timeout, 4xx, 5xx, a status such as 503, or a protocol's code such as smtp:450")
			}
		}
	}
	if r.MaxBackoff != 0 && r.MaxBackoff < r.Backoff {
		c.Errorf(&r.MaxBackoff, "max_backoff (%v) is below backoff (%v)", r.MaxBackoff, r.Backoff)
	}
}

func (c *checker) fallbackCycles() {
	byName := map[string]*settings.Destination{}
	for i := range c.Destinations {
		byName[c.Destinations[i].Name] = &c.Destinations[i]
	}
	visited := map[*settings.Destination]bool{}
	var visit func(d *settings.Destination, path []string)
	visit = func(d *settings.Destination, path []string) {
		if d == nil || visited[d] {
			return
		}
		visited[d], path = true, append(path, d.Name)
		for i, next := range d.Fallback {
			if start := slices.Index(path, next); start >= 0 && next != "" {
				c.Errorf(&d.Fallback[i], "fallbacks form a cycle: %s -> %s", strings.Join(path[start:], " -> "), next)
			}
			visit(byName[next], path)
		}
	}
	for i := range c.Destinations {
		visit(&c.Destinations[i], nil)
	}
}
