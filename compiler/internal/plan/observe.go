package plan

import "github.com/hikyakuc/hikyakuc/compiler/internal/diag"

// observability must come after all that may add routes to the admin API.
func (p *planner) observability() (items []Item) {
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
