package plan

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const consolePackage = "admin/console"

// console returns the features of the admin API that make the console.
func (p *planner) console() []Node {
	s := p.Spec
	var sources, routes, destinations []Node
	for _, source := range s.Sources {
		sources = append(sources, fields(nil, Item{"Name", Const{source.Name}}, Item{"Type", Const{source.Type}}))
	}
	reviews := false
	for i := range s.Routes {
		routes = append(routes, p.consoleRoute(&s.Routes[i]))
		reviews = reviews || isReviewed(&s.Routes[i])
	}
	for _, d := range s.Destinations {
		destinations = append(destinations, fields(nil,
			Item{"Name", Const{d.Name}}, Item{"Type", Const{d.Type}}, Item{"Fallback", list(Name{Name: "string"}, texts(d.Fallback))}))
	}
	pipeline := fields(&Type{Name: runtime(consolePackage, "Pipeline")},
		Item{"Sources", list(runtime(consolePackage, "Source"), sources)},
		Item{"Routes", list(runtime(consolePackage, "Route"), routes)},
		Item{"Destinations", list(runtime(consolePackage, "Destination"), destinations)})
	features := []Node{call(p.link(consolePackage, "Serve", &s.Journal), pipeline)}
	if reviews {
		features = append(features, runtime("admin", "Review"))
	}
	return features
}

func (p *planner) consoleRoute(r *settings.Route) Node {
	var to []string
	for _, pick := range p.Spec.Picks(r) {
		if !slices.Contains(to, pick.Text) {
			to = append(to, pick.Text)
		}
	}
	route := fields(nil,
		Item{"Name", Const{r.Name}},
		Item{"From", list(Name{Name: "string"}, texts(r.From))},
		Item{"To", list(Name{Name: "string"}, texts(to))})
	if r.Router != nil {
		route.Items = append(route.Items, Item{"Router", Const{r.Router.Type}})
	}
	if isReviewed(r) {
		route.Items = append(route.Items, Item{"Review", Const{true}})
	}
	return route
}

// isReviewed reports whether a model decides on the route, and a history keeps what it decided.
func isReviewed(r *settings.Route) bool {
	chain := r.Router.Chain()
	asksModel := slices.ContainsFunc(chain, func(router *settings.Router) bool { return router.Type == "ai" })
	return asksModel && slices.ContainsFunc(chain, func(router *settings.Router) bool { return router.History != nil })
}
