package plan

import (
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// observability must come after all that may add routes to the admin API.
func (p *planner) observability() (items []Item) {
	s := p.Spec
	if otel := &s.Observability.OTel; otel.Endpoint != "" {
		items = append(items, Item{"Tracing", p.tracing(otel)})
	}
	serves := p.servesAdmin()
	if (serves || p.Library != "") && *s.Observability.Metrics.WithDefaults().Prometheus {
		p.need("admin/prometheus", "observability.metrics.prometheus is not false", diag.Pos{})
		items = append(items, Item{"Metrics", runtime("admin/prometheus", "New")})
	}
	if !serves {
		return items
	}
	p.need("admin", "server.admin is not disabled", diag.Pos{})
	api := call(runtime("admin", "New"), p.arguments(&s.Server.Admin))
	if p.history != nil {
		api.Args = append(api.Args, p.link("admin", "History", p.history))
	}
	if s.Journal != nil {
		api.Args = append(api.Args, p.link("admin/events", "Serve", &s.Journal))
		api.Args = append(api.Args, p.console()...)
	}
	if s.Server.Admin.Pprof {
		api.Args = append(api.Args, p.link("admin/profiles", "Serve", &s.Server.Admin.Pprof))
	}
	api.Args = append(api.Args, call(runtime("admin", "ShowSpec"), list(Name{Name: "string"}, texts(s.Show()))))
	return append(items, Item{"Admin", api})
}

// servesAdmin is false for a library that names no address, since several relays can share its process.
func (p *planner) servesAdmin() bool {
	admin := &p.Spec.Server.Admin
	return !admin.Disabled && (p.Library == "" || p.Spec.Has(&admin.Listen))
}

func (p *planner) tracing(otel *settings.OTel) Node {
	keys := p.arguments(otel).(Composite)
	// A reload can change neither of these.
	for i, item := range keys.Items {
		switch endpoint, service := p.Spec.Of(&otel.Endpoint), p.Spec.Of(&otel.ServiceName); {
		case item.Key == "Endpoint" && len(endpoint.Uses) > 0:
			keys.Items[i].Value = env("Collector", Const{endpoint.Path}, item.Value)
		case item.Key == "ServiceName" && len(service.Uses) > 0:
			keys.Items[i].Value = env("Fixed", Const{service.Path}, item.Value)
		}
	}
	return call(p.link("tracing", "New", otel), keys)
}
