package plan

import (
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/internal/schemaset"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform/validate"
)

// checkReads looks at the fields that each route's expressions read.
func (p *planner) checkReads() {
	uses := map[string]int{}
	for _, o := range p.Spec.Origins {
		if _, isName := o.Field.(*string); isName && o.Key.Is == "destination" {
			uses[o.Text]++
		}
	}
	for i := range p.Spec.Routes {
		r := &p.Spec.Routes[i]
		schema := p.follow(nil, r.Transforms)
		p.checkFields(schema, p.Spec.Of(r.Router))
		mine := map[string]int{}
		for _, pick := range p.Spec.Picks(r) {
			if pick.Parent.Parent.Key.Name != "on_invalid" {
				mine[pick.Text]++
			}
		}
		for name, n := range mine {
			if n == uses[name] { // nothing else sends it bodies of another shape
				p.checkDestination(schema, p.Spec.Destination(name))
			}
		}
		for _, router := range r.Router.Chain() {
			p.checkHistoryKey(router)
		}
	}
}

func (p *planner) checkDestination(schema *jsonschema.Schema, d *settings.Destination) {
	after := p.follow(schema, d.Transforms)
	for _, o := range p.Spec.Of(d).Children {
		switch o.Key.Name {
		case "transforms":
		case "deliver_at":
			p.checkFields(schema, o)
		default:
			if d.Batch == nil {
				p.checkFields(after, o)
			}
		}
	}
}

// follow checks steps, and returns the schema that the body has after them, if one is known.
func (p *planner) follow(schema *jsonschema.Schema, steps []settings.Transform) *jsonschema.Schema {
	for i := range steps {
		t := &steps[i]
		p.checkFields(schema, p.Spec.Of(t))
		if documents := p.schemas[t.Validate]; documents != nil {
			schema, _ = schemaset.Compile(documents[0].URL, func(name string) (string, error) { // it has compiled before
				return documents[slices.IndexFunc(documents, func(d validate.Document) bool { return d.URL == name })].JSON, nil
			})
		} else if slices.ContainsFunc(p.Spec.Of(t).Children, replacesBody) {
			schema = nil
		}
	}
	return schema
}

func replacesBody(operation *spec.Origin) bool {
	return !slices.Contains([]string{"filter", "headers", "attributes", "content_type", "redact", "scrub"}, operation.Key.Name)
}

func (p *planner) checkFields(schema *jsonschema.Schema, within *spec.Origin) {
	if schema == nil {
		return
	}
	for o := range within.All() {
		if e := p.expressions[o]; e != nil && !e.Failed() {
			for _, read := range e.Reads {
				if problem, help := strayField(schema, read.Keys); problem != "" {
					o.Report(p.diags, diag.Warning, o.Within(read.At), "%s: %s", o.Label(), problem).Help = help
				}
			}
		}
	}
}

// checkHistoryKey refuses a field that is kept from the model, and would be stored as a key.
func (p *planner) checkHistoryKey(r *settings.Router) {
	if r.History == nil {
		return
	}
	if e := p.expressions[p.Spec.Of(&r.History.Key)]; e != nil && !strings.Contains(e.Origin.Text, "sha256") {
		for _, read := range e.Reads {
			if path := "$." + strings.Join(read.Keys, "."); slices.Contains(r.Input.Redact, path) {
				e.Origin.Report(p.diags, diag.Error, e.Origin.Within(read.At), "%s is redacted for the model, but the store would keep it as the key", path).
					Helpf("use an id, or a hash such as {{.json.%s | str | sha256}}", strings.Join(read.Keys, "."))
			}
		}
	}
}
