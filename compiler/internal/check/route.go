package check

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const maxRouterDepth = 8

func (c *checker) route(r *settings.Route) {
	if !c.Of(r).Misspelt {
		c.ExactlyOne(r, &r.To, &r.Router, `"to" or "router"`)
	}
	c.notEmpty(&r.To, len(r.To))
	c.emptyCondition(&r.Filter)
	if r.Router != nil {
		c.router(r.Router, 1)
		c.chain(r.Router.Chain())
		c.learners(r.Router.Chain())
	}
	for i := c.PublicSteps(r.Transforms); i < len(r.Transforms); i++ {
		if o := cmp.Or(c.Of(&r.Transforms[i].Redact), c.Of(&r.Transforms[i].Scrub)); o != nil {
			o.Report(c.Diags, diag.Warning, o.KeyAt, "dead letters will not be redacted, as they are stored before the first step that uses a secret").
				Helpf("move %s above that step", o.Key.Name)
		}
	}
	c.splitRoute(r)
	if c.Has(&r.OnFilterError) && !c.filters(r) {
		c.Ignored("where neither the route nor its destinations have a filter", &r.OnFilterError)
	}
}

// filters reports whether a message of r can meet a filter.
func (c *checker) filters(r *settings.Route) bool {
	steps := slices.Clone(r.Transforms)
	for _, name := range c.Picks(r) {
		for _, d := range c.Chain(c.Destination(name.Text)) {
			steps = append(steps, d.Transforms...)
		}
	}
	return r.Filter != "" || slices.ContainsFunc(steps, func(t settings.Transform) bool { return t.Filter != "" })
}

// unroutedSources finds the sources whose messages would be read, acknowledged and discarded.
func (c *checker) unroutedSources() {
	routed := map[string]bool{}
	for _, r := range c.Routes {
		// Where a route's from is at fault, that may be why a source is not named.
		if len(r.From) == 0 {
			return
		}
		for _, name := range r.From {
			if _, known := c.declared["source"].at[name]; !known {
				return
			}
			routed[name] = true
		}
	}
	for i, s := range c.Sources {
		if s.Name != "" && !routed[s.Name] && len(c.Routes) > 0 {
			c.Errorf(&c.Sources[i].Name, "no route takes its messages, so they would be discarded").
				Helpf("add %s to the from of a route, or remove the source", s.Name)
		}
	}
}

// emptyCondition reports a condition that is written as "", and so would let every message pass.
func (c *checker) emptyCondition(condition *settings.CEL) {
	if o := c.Of(condition); o != nil && !o.Invalid && o.Text == "" {
		o.Errorf(c.Diags, "%s is empty, which would let every message pass", o.Key.Name).Helpf("fill it in, or remove the key")
	}
}

func (c *checker) notEmpty(list any, length int) {
	if o := c.Of(list); o != nil && !o.Invalid && length == 0 {
		o.Errorf(c.Diags, "%s must not be empty", o.Key.Name)
	}
}

func (c *checker) router(r *settings.Router, depth int) {
	if depth > maxRouterDepth {
		c.Errorf(r, "routers are nested more than %d deep", maxRouterDepth)
		return
	}
	c.emptyCondition(&r.When)
	what := "a " + r.Type + " router"
	switch r.Type {
	case "static":
		c.Needs(r, &r.To, what, "to")
		c.notEmpty(&r.To, len(r.To))
		c.Ignored("on "+what, &r.Match, &r.Default)
	case "rules":
		c.Needs(r, &r.Rules, what, "rules")
		c.notEmpty(&r.Rules, len(r.Rules))
	case "ai":
		c.ai(r)
		c.Ignored("on an ai router", &r.Match)
		c.Refuse("is not used by an ai router; give it a fallback router of type static", &r.Default)
	case "learned":
		c.learned(r)
	case "sticky":
		c.Needs(r, &r.History, what, "history")
		c.Ignored("on "+what, &r.Match)
		c.Refuse("is not used by "+what+"; give it a fallback router of type static", &r.Default)
		if r.History != nil {
			c.Ignored("on "+what+", which always follows the last message", &r.History.Sticky, &r.History.OnStoreError)
		}
	default:
		return
	}
	if r.Type != "static" {
		c.Refuse("is only for a router of type static, which may be this one's fallback", &r.To)
	}
	if r.Type != "rules" {
		c.Refuse("is only for a router of type rules", &r.Rules)
	}
	if r.Type != "ai" {
		ofAI := c.fieldsOf(r, reflect.TypeFor[settings.AI]())
		c.Refuse("is only for a router of type ai", slices.DeleteFunc(ofAI, func(field any) bool { return r.Type == "learned" && field == &r.Shadow })...)
	}
	if r.Type != "learned" {
		c.Refuse("is only for a router of type learned", c.fieldsOf(r, reflect.TypeFor[settings.Learned]())...)
	}
	if r.Type == "static" || r.Type == "rules" {
		c.Ignored("on "+what, &r.History)
	}
	for i := range r.Fallback {
		c.router(&r.Fallback[i], depth+1)
	}
}

func (c *checker) transform(t *settings.Transform) {
	var operations []*spec.Origin
	for _, field := range []any{&t.Filter, &t.JQ, &t.Template, &t.Split, &t.Headers, &t.Attributes, &t.Codec, &t.Parse, &t.Redact, &t.Scrub, &t.Validate, &t.Enrich, &t.Lookup, &t.Go} {
		if o := c.Of(field); o != nil && (o.Invalid || o.Text != "" || !isText(field)) {
			operations = append(operations, o)
		}
	}
	slices.SortFunc(operations, func(a, b *spec.Origin) int { return a.KeyAt.Compare(b.KeyAt) })
	switch {
	case len(operations) == 0:
		if o := c.Of(&t.ContentType); (o == nil || o.Text == "" && !o.Invalid) && !c.Of(t).Misspelt {
			c.Errorf(t, "a transform needs an operation").Helpf("choose from filter, jq, template, split, headers, attributes, codec, parse, content_type, redact, scrub, validate, enrich, lookup, go")
		}
	case len(operations) > 1:
		c.Refuse("cannot share a step with "+operations[0].Key.Name+"; give each its own item in the list", operations[1].Field)
	case t.JQ == "" && !t.Template.IsSet():
		c.Refuse("cannot be set beside "+operations[0].Key.Name+"; give it a step of its own", &t.ContentType)
	}
	if e := t.Enrich; e != nil && e.Method != http.MethodPost && (!c.Has(&e.Method) || c.Known(&e.Method)) {
		c.Refuse("needs method: POST", &e.Body)
	}
	c.notEmpty(&t.Redact, len(t.Redact))
	c.notEmpty(&t.Scrub, len(t.Scrub))
	if v := t.Validate; v != nil && !c.Of(v).Invalid && !c.Of(v).Misspelt {
		c.ExactlyOne(v, &v.Schema, &v.File, `"schema" or "file" in validate`)
	}
}

// isText reports whether field is an operation that is unset when it is empty.
func isText(field any) bool {
	switch field.(type) {
	case *settings.CEL, *settings.JQ, *settings.Template, *string:
		return true
	}
	return false
}
