package check

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// literalCredentials warns of each credential that whoever has the binary could read.
func (c *checker) literalCredentials() {
	for _, o := range c.LiteralCredentials() {
		d := o.Report(c.Diags, diag.Warning, o.KeyAt, "%s holds a credential, which would be built into the relay", o.Label())
		d.HideSource = true
		d.Help = `declare it under secrets, and write "{{secrets.NAME}}"`
	}
}

// redactedFallbacks finds the fallbacks that would get what d redacts: each starts from the message as d received it.
func (c *checker) redactedFallbacks(d *settings.Destination) {
	first := slices.IndexFunc(d.Transforms, func(t settings.Transform) bool { return t.Redact != nil || t.Scrub != nil })
	if first < 0 {
		return
	}
	step := "redact"
	if d.Transforms[first].Scrub != nil {
		step = "scrub"
	}
	reported := map[string]bool{d.Name: true}
	for _, hop := range c.Chain(d) {
		for i, name := range hop.Fallback {
			if next := c.Destination(name); next != nil && !c.Has(&next.Transforms) && !reported[name] {
				reported[name] = true
				c.Errorf(&hop.Fallback[i], "the fallback %q would get the values that %q %ss", name, d.Name, step).
					Helpf("give %q its own transforms: the same %s step, or transforms: [] if it may have them", name, step)
			}
		}
	}
}
