package plan

import (
	"cmp"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/cel"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Switch is a function that rules out most of a list of conditions by one field.
type Switch struct {
	Name string
	// Among says what the conditions are, and Origin whose.
	Among       string
	Origin      *spec.Origin
	Place       string // of the first condition
	Func, Table jen.Code
}

// switchOver returns the switch for the conditions of owner, or nil if none is worth having.
func (p *planner) switchOver(owner any, among string, conditions []*settings.CEL) Node {
	var place string
	guards := make([][]translate.Guard, len(conditions))
	for i, c := range conditions {
		if e := p.expressions[p.Spec.Of(c)]; e != nil {
			guards[i], place = e.Guards, cmp.Or(place, e.Place)
		}
	}
	found := cel.NewSwitch(guards)
	if found == nil {
		return nil
	}
	s := Switch{Among: among, Origin: p.Spec.Of(owner), Place: place}
	s.Name = p.Unit.Claim(s.Origin.Name, among, "switch")
	s.Func, s.Table = found.Declare(s.Name, p.Unit)
	p.Switches = append(p.Switches, s)
	return Name{Name: s.Name}
}

func (p *planner) routesSwitch(s *settings.Source) Node {
	var filters []*settings.CEL
	for i := range p.Spec.Routes {
		if r := &p.Spec.Routes[i]; slices.Contains(r.From, s.Name) {
			filters = append(filters, &r.Filter)
		}
	}
	return p.switchOver(s, "routes", filters)
}

func (p *planner) rulesSwitch(r *settings.Router) Node {
	conditions := make([]*settings.CEL, len(r.Rules))
	for i := range r.Rules {
		conditions[i] = &r.Rules[i].When
	}
	return p.switchOver(r, "rules", conditions)
}

// commonTests counts the tests in the filters of routes that share a source with another.
func (p *planner) commonTests() *translate.Common {
	readers := map[string]int{}
	for _, r := range p.Spec.Routes {
		for _, source := range r.From {
			readers[source]++
		}
	}
	var filters []string
	for _, r := range p.Spec.Routes {
		if r.Filter != "" && len(r.Filter) <= maxExpressionBytes && slices.ContainsFunc(r.From, func(source string) bool { return readers[source] > 1 }) {
			filters = append(filters, string(r.Filter))
		}
	}
	return cel.FindCommon(filters)
}
