package plan

import (
	"reflect"
	"regexp"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// batch returns the feature, with the window of each source that can fill it before a batch is full.
func (p *planner) batch(d *settings.Destination) Node {
	var windows []Node
	for i := range p.Spec.Sources {
		s := &p.Spec.Sources[i]
		for j := range p.Spec.Routes {
			r := &p.Spec.Routes[j]
			if size := p.window(s); size != nil && slices.Contains(r.From, s.Name) && slices.Contains(p.reached(r), d) {
				windows = append(windows, fields(&Type{Name: runtime("relay", "Window")}, Item{"Source", Const{s.Name}}, Item{"Size", size}))
				break
			}
		}
	}
	return call(runtime("relay", "Batch"), append([]Node{p.arguments(d.Batch), p.link("batch", "Pack", d.Batch)}, windows...)...)
}

// window returns how many messages a source can have without an ack, or nil if its broker sets no limit.
func (p *planner) window(s *settings.Source) Node {
	row, _ := catalog.Sources.Of(s.Type, s.Driver)
	if !row.Prefetches || s.Ack == "accepted" || !row.Acks(s.Driver) {
		return nil
	}
	if written := p.Spec.Of(s).Child("prefetch"); written != nil {
		return p.literal(written.Field)
	}
	keys := withDefaults(reflect.ValueOf(s.Driver).Elem())
	return Const{keys.FieldByName("Prefetch").Interface()}
}

var (
	// ofOneMessage finds, in a template, what differs between the members of a batch.
	ofOneMessage = regexp.MustCompile(`(?:^|[^\w)])(\.json|\.subject|\.headers|\.attributes)\b(\s+"batch\.|\.batch\b|\s+"shadow"|\.shadow\b|\s+"delivery\.|\.delivery\b)?`)
	// ofOneItem is the same for the body of a json_array, which is JSON itself and has no fields.
	ofOneItem  = regexp.MustCompile(`(?:^|[^\w)])(\.json\.\w+|index\s+\.json\s+"|\.subject\b|\.headers\b)()`)
	rebindsDot = regexp.MustCompile(`\{\{-?\s*(range|with)\b`)
	anAction   = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
)

// checkBatches reports the templates that would be rendered once for a batch, from what only its members have.
func (p *planner) checkBatches() {
	checked := map[*settings.Destination]bool{}
	for i := range p.Spec.Destinations {
		batcher := &p.Spec.Destinations[i]
		if batcher.Batch == nil {
			continue
		}
		for _, d := range p.Spec.Chain(batcher) {
			if checked[d] {
				continue
			}
			checked[d] = true
			for _, e := range p.expressionsIn(p.renderedForBatch(d)...) {
				p.checkBatchTemplate(e, batcher)
			}
		}
	}
}

// renderedForBatch returns the keys of those endpoints of d that are given a batch as one message.
func (p *planner) renderedForBatch(d *settings.Destination) (keys []*spec.Origin) {
	add := func(holder *spec.Origin) {
		row, _ := catalog.At(holder)
		for _, o := range holder.Children {
			if row.OncePerBatch != nil && row.OncePerBatch(o.Key.Name) {
				keys = append(keys, o)
			}
		}
	}
	add(p.Spec.Of(d))
	if g, ok := d.Driver.(*settings.Group); ok {
		for i := range g.Members {
			add(p.Spec.Of(&g.Members[i]))
		}
	}
	return keys
}

func (p *planner) checkBatchTemplate(e *Expression, batcher *settings.Destination) {
	o, pattern := e.Origin, ofOneMessage
	if batcher.Batch.Format == "json_array" {
		pattern = ofOneItem
	}
	for _, action := range anAction.FindAllStringIndex(o.Text, -1) {
		text := o.Text[action[0]:action[1]]
		for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if ofBatch := m[5] > m[4]; ofBatch {
				continue
			}
			at := translate.Span{From: action[0] + m[2], To: action[0] + m[3]}
			o.Report(p.diags, diag.Error, o.Within(at), "%s reads one message, but is rendered once for a whole batch of %q", o.Label(), batcher.Name).
				Helpf("remove batch, or give each value a destination of its own; to shape each message, use transforms")
			return
		}
		if rebindsDot.MatchString(text) { // what follows may be fields of an item
			return
		}
	}
}
