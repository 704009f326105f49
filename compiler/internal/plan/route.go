package plan

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (p *planner) route(r *settings.Route) Node {
	var routers []Node
	if r.Router == nil {
		routers = []Node{call(p.link("router", "Static", &r.To), texts(r.To)...)}
	}
	for _, router := range r.Router.Chain() {
		routers = append(routers, p.router(r, router))
	}
	public := p.Spec.PublicSteps(r.Transforms)
	return fields(nil,
		Item{"Settings", p.literal(r)},
		Item{"Filter", p.condition("Filter", &r.Filter)},
		Item{"Transforms", p.transforms(r.Transforms[:public])},
		Item{"SecretTransforms", p.transforms(r.Transforms[public:])},
		Item{"Routers", list(runtime("router", "Router"), routers)},
		Item{"MayPick", p.mayPick(r)},
	)
}

// mayPick lists the destinations of a route, unless its key to has them all.
func (p *planner) mayPick(r *settings.Route) Node {
	var names []string
	for _, o := range p.Spec.Picks(r) {
		names = append(names, o.Text)
	}
	if len(names) == len(r.To) {
		return nil
	}
	slices.Sort(names)
	return list(Name{Name: "string"}, texts(slices.Compact(names)))
}

func (p *planner) router(route *settings.Route, r *settings.Router) Node {
	var router Call
	switch r.Type {
	case "static":
		router = call(p.link("router", "Static", r), texts(r.To)...)
	case "ai":
		router = p.ai(r)
	case "learned":
		router = p.learned(route, r)
	case "sticky":
		p.keepsHistory(r.History)
		router = call(p.link("router/sticky", "Router", r), p.arguments(r.History))
	case "rules":
		constructor := "FirstMatch"
		if r.Match == "all" {
			constructor = "AllMatches"
		}
		rules := each(r.Rules, func(rule *settings.Rule) Node {
			return fields(nil, Item{"When", p.condition("When", &rule.When)}, Item{"To", p.literal(&rule.To)})
		})
		router = call(p.link("router", constructor, r), append([]Node{list(runtime("router", "Rule"), rules), orNil(p.rulesSwitch(r))}, texts(r.Default)...)...)
	}
	if when := p.condition("When", &r.When); when != nil {
		return call(Name{Of: router, Name: "If"}, when)
	}
	return router
}

// splits returns what a relay needs if any step is a split.
func (p *planner) splits() Node {
	for _, o := range p.Spec.Origins {
		if t, ok := o.Field.(*settings.Transform); ok && t.Split != "" {
			return runtime("relay", "Splits")
		}
	}
	return nil
}

var codecs = map[string]string{
	"json": "JSON", "text": "Text", "base64_encode": "Base64Encode", "base64_decode": "Base64Decode",
	"cloudevents": "CloudEvents",
}

func (p *planner) transforms(steps []settings.Transform) Node {
	return list(runtime("transform", "Step"), each(steps, p.transform))
}

func (p *planner) transform(t *settings.Transform) Node {
	contentType := p.literal(&t.ContentType)
	if contentType == nil {
		contentType = Const{""}
	}
	switch {
	case t.Filter != "":
		return call(p.link("transform", "Filter", &t.Filter), p.condition("Filter", &t.Filter))
	case t.JQ != "":
		return call(p.link("transform", "JQ", &t.JQ), p.function(&t.JQ), contentType)
	case t.Template.IsSet():
		return call(p.link("transform", "Template", &t.Template), p.render(&t.Template), contentType)
	case t.Split != "":
		return call(Name{Of: p.splitter(&t.Split, &t.CSV), Name: "Step"})
	case t.Attributes != nil:
		return call(p.link("transform", "Attributes", &t.Attributes), orNil(p.literal(&t.Attributes.Remove)), p.headerValues(t.Attributes.Set))
	case t.Headers != nil:
		return call(p.link("transform", "Headers", &t.Headers),
			orNil(p.literal(&t.Headers.Remove)), p.headerValues(t.Headers.Set), p.headerValues(t.Headers.Add))
	case t.Parse != nil:
		return p.parse(t.Parse)
	case t.Codec == "form_to_json":
		return call(p.link("transform", "FormToJSON", &t.Codec), p.link("transform/form", "ToJSON", &t.Codec))
	case t.Codec != "":
		return call(p.link("transform", codecs[t.Codec], &t.Codec))
	case t.Redact != nil && p.followsReshape(t):
		return call(p.link("transform", "RedactAfterReshape", &t.Redact), texts(t.Redact)...)
	case t.Redact != nil:
		return call(p.link("transform", "Redact", &t.Redact), texts(t.Redact)...)
	case t.Scrub != nil:
		return call(p.link("transform", "Scrub", &t.Scrub), texts(t.Scrub)...)
	case t.Validate != nil:
		return p.validate(t.Validate)
	case t.Enrich != nil:
		return p.enrich(t.Enrich)
	case t.Lookup != nil:
		return p.lookupStep(t.Lookup)
	case t.Go != "":
		return p.goStep(&t.Go)
	}
	return call(p.link("transform", "ContentType", &t.ContentType), contentType)
}

// followsReshape reports whether jq, a template, parse or Go may have run before t, in its own list or in a route to its destination.
func (p *planner) followsReshape(t *settings.Transform) bool {
	reshapes := func(t settings.Transform) bool {
		return t.JQ != "" || t.Split != "" || t.Template.IsSet() || t.Parse != nil || t.Go != ""
	}
	o := p.Spec.Of(t)
	steps := *o.Parent.Field.(*[]settings.Transform)
	if slices.ContainsFunc(steps[:slices.Index(o.Parent.Children, o)], reshapes) {
		return true
	}
	if o.Kind != "destination" {
		return false
	}
	for i := range p.Spec.Routes {
		r := &p.Spec.Routes[i]
		picksIt := slices.ContainsFunc(p.Spec.Picks(r), func(name *spec.Origin) bool { return name.Text == o.Name })
		if picksIt && slices.ContainsFunc(r.Transforms, reshapes) {
			return true
		}
	}
	return false
}

// render returns a template as a message.Render.
func (p *planner) render(t *settings.Template) Node {
	if f := p.function(t); f != nil {
		return f
	}
	return Name{Of: p.arguments(t), Name: "Append"}
}

func (p *planner) headerValues(headers settings.Map[settings.Template]) Node {
	return orNil(list(runtime("transform", "HeaderValue"), each(headers, func(h *settings.Entry[settings.Template]) Node {
		return fields(nil, Item{"Name", p.literal(&h.Name)}, Item{"Value", p.render(&h.Value)})
	})))
}

func (p *planner) validate(check *settings.SchemaCheck) Node {
	var documents []Node
	for _, doc := range p.schemas[check] {
		documents = append(documents, fields(nil, Item{"URL", Const{doc.URL}}, Item{"JSON", Const{doc.JSON}}))
	}
	step := call(p.link("transform/validate", "Step", check), list(runtime("transform/validate", "Document"), documents))
	if check.OnInvalid != nil {
		step.Args = append(step.Args, texts(slices.Compact(slices.Clone(check.OnInvalid.To)))...)
	}
	return step
}

func (p *planner) enrich(e *settings.Enrich) Node {
	return call(p.link("transform/enrich", "Step", e), append([]Node{p.arguments(e)}, p.guard(&e.URL)...)...)
}
