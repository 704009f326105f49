package plan

import (
	"crypto/sha256"
	"fmt"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (p *planner) ai(r *settings.Router) Call {
	var models []Node
	for _, name := range catalog.ModelChain(&r.AI, &p.Spec.Models) {
		provider, _ := catalog.ProviderOf(&p.Spec.Genkit, *name)
		models = append(models, p.model(name, provider.Package, provider.Constructor))
	}
	var generative Node
	if r.Engine == "generative" {
		generative = Const{true}
	}
	if r.History != nil {
		p.keepsHistory(r.History)
	}
	return call(p.link("ai", "Router", r), fields(&Type{Name: runtime("ai", "Config")},
		Item{"Settings", p.literal(&r.AI)},
		Item{"History", p.literal(&r.History)},
		Item{"Models", list(runtime("ai", "Model"), models)},
		Item{"Generative", generative},
		Item{"Retry", p.literal(&p.Spec.Models.Retry)},
		Item{"Prices", p.literal(&p.Spec.Models.Prices)},
		Item{"Fingerprint", Const{fingerprint(p.Spec.Of(r))}},
	))
}

// model links the package of a model's provider, and calls a constructor there.
func (p *planner) model(name *string, pkg, constructor string) Node {
	p.Models = append(p.Models, name)
	p.need("ai/"+pkg, "model "+*name, p.Spec.Of(name).At)
	return call(runtime("ai/"+pkg, constructor), Name{Name: "env"}, p.arguments(&p.Spec.Genkit), p.literal(name))
}

// fingerprint identifies a router by all that is written in it, less its fallbacks.
func fingerprint(router *spec.Origin) string {
	hash := sha256.New()
	var add func(o *spec.Origin)
	add = func(o *spec.Origin) {
		if o.Key.Name != "fallback" || o == router {
			fmt.Fprintf(hash, "%q%q", o.Key.Name, o.Text)
			for _, child := range o.Children {
				add(child)
			}
		}
	}
	add(router)
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// keepsHistory notes that the relay needs a store, and the admin routes for history.
func (p *planner) keepsHistory(h *settings.History) {
	p.needsStore(h)
	if p.history == nil {
		p.history = h
	}
}

func (p *planner) needsStore(field any) {
	if p.storeUser == nil {
		p.storeUser, p.UsesStore = field, true
	}
}

// stores must come after all that may need one.
func (p *planner) stores() Node {
	store := func(name string, row catalog.Driver, keys Node, cause any) Node {
		return fields(nil, Item{"Name", Const{name}}, Item{"Open", call(p.link("/stores/"+row.Package, row.Constructor, cause), keys)})
	}
	stores := each(p.Spec.Stores, func(s *settings.Store) Node {
		row, _ := catalog.Stores.Of(s.Type, s.Driver)
		if catalog.IsPlugged(s.Driver) {
			args := append([]Node{p.arguments(s.Driver), Const{s.Type}, Const{s.Name}}, p.plugins()...)
			open := call(p.link("driver/plugged", "Store", s), args...)
			return fields(nil, Item{"Name", Const{s.Name}}, Item{"Open", open})
		}
		return store(s.Name, row, p.arguments(s.Driver), s)
	})
	if len(stores) == 0 && p.storeUser != nil {
		row := catalog.Stores.Named("memory")
		stores = []Node{store("memory", row, Composite{Type: typeOf(row.Settings)}, p.storeUser)}
	}
	return list(runtime("relay", "Store"), stores)
}
