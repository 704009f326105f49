package check

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// proxy applies the rules of the drivers of the LLM proxy to a value.
func (c *checker) proxy(o *spec.Origin) {
	if s, ok := o.Field.(*settings.Source); ok {
		if l, ok := s.Driver.(*settings.OpenAIListen); ok {
			c.tlsServer(s, &l.TLS, false)
			c.unsigned(l.Auth)
		}
	}
	if d, ok := o.Field.(*settings.Destination); ok {
		c.waitingForModels(d)
	}
	m, ok := endpointOf(o).Driver.(*settings.Model)
	if !ok {
		return
	}
	if p, known := catalog.ProviderOf(&c.Genkit, m.Model); known && !p.Generative {
		c.errorf(&m.Model, "%s is a decision model, which cannot chat", m.Model)
	}
	c.within(&m.Generation.Temperature, 2)
	c.within(&m.Generation.TopP, 1)
	switch holder := o.Field.(type) {
	case *settings.Destination:
		c.refuse("cannot be used with type model, which answers one request at a time", &holder.Batch)
	case *settings.Member:
		if group, ok := o.Parent.Parent.Field.(*settings.Destination); ok && group.Batch != nil {
			c.errorf(&holder.Type, "a model answers one request at a time, and its group batches")
		}
	case **settings.DeadLetter:
		c.errorf(&(*holder).Type, "a model cannot keep dead letters")
	}
	if d, ok := o.Field.(*settings.Destination); ok && c.DeadLetter != nil {
		for i, name := range c.DeadLetter.Fallback {
			if name == d.Name {
				c.errorf(&c.DeadLetter.Fallback[i], "a model cannot keep dead letters")
			}
		}
	}
}

// waitingForModels refuses what would part a request from its answer, in the chain that d leads.
func (c *checker) waitingForModels(d *settings.Destination) {
	asksModel := isModel(d)
	for i, name := range d.Fallback {
		if !isModel(c.Destination(name)) {
			continue
		}
		if asksModel = true; d.Batch != nil && c.entered[d.Name] && !isModel(d) {
			c.errorf(&d.Fallback[i], "a model answers one request at a time, and %q batches", d.Name)
		}
	}
	if asksModel && d.Hold != nil && c.hasCallers(d) {
		c.refuse("cannot be used where a model answers an openai source, whose callers do not wait for a held request", &d.Hold)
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

func (c *checker) within(field **float64, most float64) {
	if f := *field; f != nil && (*f < 0 || *f > most) && !c.Of(field).Invalid {
		c.errorf(field, "%s must be from 0 to %v", c.Of(field).Key.Name, most)
	}
}
