package report

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Graph has its nodes in the order of the spec.
type Graph struct {
	Name  string `json:"name"`
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
}

// A Node is a source, a route, a destination or the dead-letter queue.
type Node struct {
	ID    string   `json:"id"`
	Kind  string   `json:"kind"`
	Name  string   `json:"name"`
	Notes []string `json:"notes"`
}

// An Edge has the kind "flow", "shadow", "fallback" or "dead_letter".
type Edge struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Kind  string `json:"kind"`
	Label string `json:"label,omitempty"`
}

const deadLetterID = "dead_letter"

// GraphOf returns the graph of a plan, with or without the ways into the dead-letter queue.
func GraphOf(p *plan.Plan, deadLetters bool) *Graph {
	s := p.Spec
	g := &Graph{Name: s.Name}
	for _, source := range s.Sources {
		g.add("source", source.Name, source.Type)
	}
	picked := map[string]bool{}
	for i := range s.Routes {
		r := &s.Routes[i]
		id := g.add("route", r.Name, routeNotes(s, r)...)
		for _, from := range slices.Compact(slices.Clone(r.From)) {
			g.Edges = append(g.Edges, Edge{From: "source:" + from, To: id, Kind: "flow"})
		}
		first := len(g.Edges)
		for _, pick := range s.Picks(r) {
			e := Edge{From: id, To: "destination:" + pick.Text, Kind: "flow", Label: reason(pick)}
			picked[pick.Text] = true
			if s.Destination(pick.Text).Shadow {
				e.Kind = "shadow"
			}
			if j := slices.IndexFunc(g.Edges[first:], func(other Edge) bool { return other.To == e.To }); j < 0 {
				g.Edges = append(g.Edges, e)
			} else if known := &g.Edges[first+j]; known.Label != e.Label {
				known.Label = strings.Trim(known.Label+"; "+e.Label, "; ")
			}
		}
	}
	for i := range s.Destinations {
		d := &s.Destinations[i]
		id := g.add("destination", d.Name, destinationNotes(s, d)...)
		for _, name := range d.Fallback {
			g.Edges = append(g.Edges, Edge{id, "destination:" + name, "fallback", "fallback"})
		}
		if deadLetters && picked[d.Name] && d.IsRequired() {
			g.Edges = append(g.Edges, Edge{From: id, To: deadLetterID, Kind: "dead_letter"})
		}
	}
	if deadLetters {
		fallback := settings.Endpoint{Type: "stderr"}
		if s.Journal != nil {
			fallback.Type = "journal"
		}
		g.addDeadLetters(cmp.Or(s.DeadLetter, &settings.DeadLetter{Endpoint: fallback}), s)
	}
	return g
}

func (g *Graph) add(kind, name string, notes ...string) (id string) {
	g.Nodes = append(g.Nodes, Node{kind + ":" + name, kind, name, append([]string{}, notes...)})
	return kind + ":" + name
}

func (g *Graph) addDeadLetters(d *settings.DeadLetter, s *spec.Spec) {
	node := Node{deadLetterID, "dead_letter", "dead letters", []string{d.Type}}
	for _, name := range d.Fallback {
		if s.Destination(name) != nil {
			g.Edges = append(g.Edges, Edge{deadLetterID, "destination:" + name, "fallback", "fallback"})
		} else {
			node.Notes = append(node.Notes, "else "+name)
		}
	}
	g.Nodes = append(g.Nodes, node)
}

func routeNotes(s *spec.Spec, r *settings.Route) (notes []string) {
	if r.Filter != "" {
		notes = append(notes, "if "+oneLine(string(r.Filter)))
	}
	var steps, routers []string
	for i := range r.Transforms {
		steps = append(steps, s.Of(&r.Transforms[i]).Children[0].Key.Name)
	}
	for _, router := range r.Router.Chain() {
		routers = append(routers, router.Type)
	}
	if steps != nil {
		notes = append(notes, strings.Join(steps, ", "))
	}
	if routers != nil {
		notes = append(notes, "router: "+strings.Join(routers, ", then "))
	}
	return notes
}

func destinationNotes(s *spec.Spec, d *settings.Destination) []string {
	traits := []string{d.Type}
	for _, o := range s.Of(d).Children {
		if slices.Contains([]string{"batch", "hold", "hedge", "rate_limit", "deliver_after", "deliver_at"}, o.Key.Name) {
			traits = append(traits, o.Key.Name)
		}
	}
	if d.Shadow {
		traits = append(traits, "shadow")
	} else if !d.IsRequired() {
		traits = append(traits, "best effort")
	}
	notes := []string{strings.Join(traits, ", ")}
	if g, ok := d.Driver.(*settings.Group); ok {
		for i, m := range g.Members {
			notes = append(notes, "member "+g.MemberName(d.Name, i)+": "+m.Type)
		}
	}
	return notes
}

// reason says when a route sends to the destination that pick names.
func reason(pick *spec.Origin) string {
	list, holder := pick.Parent, pick.Parent.Parent
	switch v := holder.Field.(type) {
	case *settings.Rule:
		return oneLine(string(v.When))
	case *settings.Route:
		return ""
	}
	switch {
	case list.Key.Name == "candidates":
		return "ai"
	case list.Key.Name == "weights":
		return "learned"
	case holder.Key.Name == "on_invalid":
		return "invalid"
	case list.Key.Name == "on_low_confidence":
		return "unsure"
	case list.Key.Name == "default" || holder.Key.Name == "fallback":
		return "otherwise"
	}
	return ""
}

// oneLine leaves no character that ends a line or that XML refuses.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsGraphic(r) }), " ")
}

func clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}
