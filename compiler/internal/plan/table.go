package plan

import "github.com/hikyakuc/hikyakuc/runtime/settings"

func (p *planner) tables() Node {
	return list(runtime("relay", "Table"), each(p.Spec.Tables, func(t *settings.Table) Node {
		if p.Spec.Has(&t.SQL) {
			return call(p.link("driver/postgres", "Table", &t.SQL), p.arguments(t))
		}
		return call(p.link("table", "File", &t.File), p.arguments(t))
	}))
}

func (p *planner) lookupStep(l *settings.Lookup) Node {
	constructor := "Lookup"
	if p.Spec.QueryOf(l) != nil {
		constructor = "RemoteLookup"
	}
	return call(p.link("table", constructor, l), p.arguments(l))
}
