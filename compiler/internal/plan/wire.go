package plan

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func relayType(name string) *Type { return &Type{Name: runtime("relay", name)} }

// wire describes the relay.
func (p *planner) wire() {
	s := p.Spec
	p.need("relay", "every relay", diag.Pos{})
	p.Config = fields(relayType("Config"),
		Item{"Sources", list(runtime("relay", "Source"), each(s.Sources, p.source))},
		Item{"Destinations", list(runtime("relay", "Destination"), each(s.Destinations, p.destination))},
		Item{"Routes", list(runtime("relay", "Route"), each(s.Routes, p.route))},
		Item{"DeadLetter", p.deadLetter(s.DeadLetter)},
		Item{"Stores", p.stores()},
		Item{"Defaults", p.literal(&s.Defaults)},
		Item{"Server", p.literal(&s.Server)},
		Item{"Buffer", p.literal(&s.Buffer)},
		Item{"Logs", p.literal(&s.Observability.Logs)},
	)
	p.Config.Items = append(p.Config.Items, p.admin()...)
	slices.Sort(p.Drivers)
	p.Drivers = slices.Compact(p.Drivers)
	p.Program = fields(relayType("Program"),
		Item{"Name", Const{s.Name}},
		Item{"SpecHash", Const{p.Hash}},
		Item{"Drivers", list(Name{Name: "string"}, texts(p.Drivers))},
		Item{"Secrets", p.literal(&s.Secrets)},
	)
}

func each[T any](items []T, describe func(*T) Node) []Node {
	nodes := make([]Node, len(items))
	for i := range items {
		nodes[i] = describe(&items[i])
	}
	return nodes
}

func (p *planner) source(s *settings.Source) Node {
	var stages []Node
	if s.Dedupe != nil {
		p.needsStore(s.Dedupe)
		stages = append(stages, call(p.link("dedupe", "New", s.Dedupe), p.arguments(s.Dedupe)))
	}
	return fields(nil,
		Item{"Settings", p.literal(s)},
		Item{"Stages", list(runtime("relay", "Stage"), stages)},
		Item{"Driver", p.driver(catalog.Sources, s.Type, s.Driver)},
	)
}

func (p *planner) destination(d *settings.Destination) Node {
	return fields(nil,
		Item{"Settings", p.literal(d)},
		Item{"Transforms", p.transforms(d.Transforms)},
		Item{"Driver", p.driver(catalog.Destinations, d.Type, d.Driver)},
	)
}

func (p *planner) driver(table catalog.Table, typ string, keys settings.Driver) Node {
	row, _ := table.Of(typ, keys)
	p.Drivers = append(p.Drivers, typ)
	return call(p.link("driver/"+row.Package, row.Constructor, keys), p.arguments(keys))
}

func (p *planner) deadLetter(d *settings.DeadLetter) Node {
	stream := func(typ, because string) Node {
		row := catalog.Destinations.Modes(typ)[0]
		p.Drivers = append(p.Drivers, typ)
		p.need("driver/"+row.Package, because, diag.Pos{})
		return call(runtime("driver/"+row.Package, row.Constructor), Composite{Type: typeOf(row.Settings)})
	}
	if d == nil {
		return fields(relayType("DeadLetter"), Item{"Driver", stream("stderr", "dead letters go to stderr by default")})
	}
	items := []Item{{"Settings", p.literal(d)}, {"Driver", p.driver(catalog.Destinations, d.Type, d.Driver)}}
	if slices.Contains(d.Fallback, "stdout") {
		items = append(items, Item{"Stdout", stream("stdout", "fallback of dead_letter")})
	}
	if slices.Contains(d.Fallback, "stderr") {
		items = append(items, Item{"Stderr", stream("stderr", "fallback of dead_letter")})
	}
	return fields(relayType("DeadLetter"), items...)
}

// admin must come after all that may add routes to it.
func (p *planner) admin() (items []Item) {
	s := p.Spec
	if s.Server.Admin.Disabled {
		return nil
	}
	p.need("admin", "server.admin is not disabled", diag.Pos{})
	if on := s.Observability.Metrics.Prometheus; on == nil || *on {
		p.need("admin/prometheus", "observability.metrics.prometheus is not false", diag.Pos{})
		items = append(items, Item{"Metrics", runtime("admin/prometheus", "New")})
	}
	api := call(runtime("admin", "New"), p.arguments(&s.Server.Admin))
	if p.history != nil {
		api.Args = append(api.Args, p.link("admin/historyapi", "Register", p.history))
	}
	return append(items, Item{"Admin", api})
}
