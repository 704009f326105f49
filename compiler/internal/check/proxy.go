package check

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// waitingForModels refuses what would part a request from its answer, in the chain that d leads.
func (c *checker) waitingForModels(d *settings.Destination) {
	asksModel := isModel(d)
	for i, name := range d.Fallback {
		if !isModel(c.Destination(name)) {
			continue
		}
		asksModel = true
		if d.Batch != nil && c.entered[d.Name] && !isModel(d) {
			c.Errorf(&d.Fallback[i], "a model answers one request at a time, and %q batches", d.Name)
		}
	}
	if asksModel && d.Hold != nil && c.hasCallers(d) {
		c.Refuse("cannot be used where a model answers an openai source, whose callers do not wait for a held request", &d.Hold)
	}
}

// isModel reports whether d is a model, or a group with one. It may be nil.
func isModel(d *settings.Destination) bool {
	if d == nil {
		return false
	}
	if g, ok := d.Driver.(*settings.Group); ok {
		return slices.ContainsFunc(g.Members, func(m settings.Member) bool { return m.Type == "model" })
	}
	return d.Type == "model"
}

// hasCallers reports whether a route can take the requests of an openai source to d.
func (c *checker) hasCallers(d *settings.Destination) bool {
	for i := range c.Routes {
		r := &c.Routes[i]
		if slices.ContainsFunc(c.Sources, func(s settings.Source) bool { return s.Type == "openai" && slices.Contains(r.From, s.Name) }) &&
			slices.ContainsFunc(c.Picks(r), func(name *spec.Origin) bool { return name.Text == d.Name }) {
			return true
		}
	}
	return false
}
