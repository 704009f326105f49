package plan

import (
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An Embedded file is built into the relay, from beside its generated code.
type Embedded struct {
	Variable, File string
	Data           []byte
}

func (p *planner) learned(route *settings.Route, r *settings.Router) Call {
	var weights Node
	if w, ok := p.Spec.Weights[r]; ok {
		name := p.Unit.Claim(route.Name, "weights")
		p.builtIn.Write(w.File)
		p.Embedded = append(p.Embedded, Embedded{name, fmt.Sprintf("learned%d.weights", len(p.Embedded)+1), w.File})
		weights = Name{Name: name}
	}
	chain := route.Router.Chain()
	after := chain[slices.Index(chain, r)+1:]
	next := slices.IndexFunc(after, func(r *settings.Router) bool { return r.Type == "sticky" || r.Type == "ai" && !r.Shadow })
	return call(p.link("learned", "Router", r), fields(&Type{Name: runtime("learned", "Config")},
		Item{"Settings", p.literal(&r.Learned)},
		Item{"Weights", weights},
		Item{"Shadow", flag(r.Shadow)},
		Item{"StickyNext", flag(next >= 0 && after[next].Type == "sticky")},
	))
}
