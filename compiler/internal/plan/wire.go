package plan

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/internal/secretref"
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
		Item{"Splits", p.splits()},
		Item{"DeadLetter", p.deadLetter(s.DeadLetter)},
		Item{"Stores", p.stores()},
		Item{"Tables", p.tables()},
		Item{"Defaults", p.literal(&s.Defaults)},
		Item{"Server", p.literal(&s.Server)},
		Item{"Buffer", p.literal(&s.Buffer)},
		Item{"Logs", p.literal(&s.Observability.Logs)},
		Item{"Disk", p.disk()},
		Item{"Journal", p.journal()},
		Item{"Notifier", p.notifier()},
	)
	p.dropUnusedSecrets()
	p.Config.Items = append(p.Config.Items, p.observability()...)
	p.Hash = p.hash()
	slices.Sort(p.Drivers)
	p.Drivers = slices.Compact(p.Drivers)
	p.Program = fields(relayType("Program"),
		Item{"Name", Const{s.Name}},
		Item{"SpecHash", Const{p.Hash}},
		Item{"Drivers", list(Name{Name: "string"}, texts(p.Drivers))},
		Item{"Secrets", p.literal(&s.Secrets)},
		Item{"Providers", p.providers()},
	)
}

// dropUnusedSecrets must come after the models are known, since their keys may be declared as secrets.
func (p *planner) dropUnusedSecrets() {
	used := map[string]bool{}
	for _, o := range p.Spec.Origins {
		if strings.HasPrefix(o.Path, "server.admin.") && !p.servesAdmin() {
			continue
		}
		for _, use := range o.Uses {
			used[use.Name] = used[use.Name] || use.Secret
		}
	}
	for _, name := range p.Models {
		provider, _ := catalog.ProviderOf(&p.Spec.Genkit, *name)
		for _, key := range slices.Concat(provider.Keys, provider.OtherKeys) {
			used[key] = true
		}
	}
	p.UnusedSecrets = p.Spec.DropSecrets(func(name string) bool { return used[name] })
}

func each[T any](items []T, describe func(*T) Node) []Node {
	nodes := make([]Node, len(items))
	for i := range items {
		nodes[i] = describe(&items[i])
	}
	return nodes
}

func (p *planner) source(s *settings.Source) Node {
	var dedupe Node
	if s.Dedupe != nil {
		p.needsStore(s.Dedupe)
		dedupe = p.feature("dedupe", s.Dedupe)
	}
	return fields(nil,
		Item{"Settings", p.sourceSettings(s)},
		Item{"Dedupe", dedupe},
		Item{"Driver", p.driver(catalog.Sources, s.Type, s.Driver)},
		Item{"Switch", p.routesSwitch(s)},
	)
}

// feature links a package, and calls its function New with the keys that ask for it.
func (p *planner) feature(pkg string, keys any, more ...Node) Node {
	return call(p.link(pkg, "New", keys), append([]Node{p.arguments(keys)}, more...)...)
}

func (p *planner) destination(d *settings.Destination) Node {
	var features []Node
	endpoints := Item{Key: "Driver"}
	if g, ok := d.Driver.(*settings.Group); ok {
		features, endpoints = []Node{call(runtime("relay", "Group"), p.arguments(g))}, Item{"Members", p.members(d.Name, g)}
	} else {
		endpoints.Value = p.driver(catalog.Destinations, d.Type, d.Driver)
	}
	for _, key := range []any{&d.DeliverAt, &d.DeliverAfter} {
		if p.Spec.Has(key) {
			features = append(features, call(runtime("relay", "Delay"), p.arguments(&d.Delay)))
			break
		}
	}
	if d.Batch != nil {
		features = append(features, p.batch(d))
	}
	if d.RateLimit != nil {
		features = append(features, call(runtime("relay", "RateLimit"), p.arguments(d.RateLimit), p.link("ratelimit", "New", d.RateLimit, "golang.org/x/time/rate")))
	}
	var concurrency Node
	if d.Per != nil {
		concurrency = Const{settings.PerConcurrency}
		var finder Node = Const{}
		if d.Per.Table != "" {
			finder = call(p.link("table", "Finder", &d.Per.Table), Const{d.Per.Table})
		}
		features = append(features, call(runtime("relay", "Per"), p.arguments(d.Per), finder))
	}
	return fields(nil,
		Item{"Settings", p.destinationSettings(d)},
		Item{"Transforms", p.transforms(d.Transforms)},
		Item{"Features", list(runtime("relay", "Feature"), features)},
		Item{"Concurrency", concurrency},
		endpoints,
	)
}

func (p *planner) members(group string, g *settings.Group) Node {
	var members []Node
	for i, m := range g.Members {
		members = append(members, fields(nil, Item{"Name", Const{g.MemberName(group, i)}}, Item{"Driver", p.driver(catalog.Destinations, m.Type, m.Driver)}))
	}
	return list(runtime("relay", "Member"), members)
}

func (p *planner) disk() Node {
	if p.Spec.Buffer.Type != "disk" {
		return nil
	}
	return p.link("disk", "Open", &p.Spec.Buffer.Type)
}

func (p *planner) notifier() Node {
	if len(p.Spec.Notify) == 0 {
		return nil
	}
	return p.feature("notify", &p.Spec.Notify)
}

func (p *planner) deadLetter(d *settings.DeadLetter) Node {
	stream := func(typ, because string) Node {
		row := catalog.Destinations.Named(typ)
		p.Drivers = append(p.Drivers, typ)
		p.need("driver/"+row.Package, because, diag.Pos{})
		return call(runtime("driver/"+row.Package, row.Constructor), Composite{Type: typeOf(row.Settings)})
	}
	if d == nil && p.Spec.Journal != nil {
		return fields(relayType("DeadLetter"), Item{"Driver", stream("stderr", "the last resort for dead letters")})
	}
	if d == nil {
		return fields(relayType("DeadLetter"), Item{"Driver", stream("stderr", "dead letters go to stderr by default")})
	}
	items := []Item{{"Named", Const{true}}, {"Settings", p.literal(d)}, {"Driver", p.driver(catalog.Destinations, d.Type, d.Driver)}}
	if slices.Contains(d.Fallback, "stdout") {
		items = append(items, Item{"Stdout", stream("stdout", "fallback of dead_letter")})
	}
	if slices.Contains(d.Fallback, "stderr") {
		items = append(items, Item{"Stderr", stream("stderr", "fallback of dead_letter")})
	}
	return fields(relayType("DeadLetter"), items...)
}

// providers returns those of the secrets that are in neither a variable nor a file.
func (p *planner) providers() Node {
	for i, secret := range p.Spec.Secrets {
		refs, _ := secretref.Parse(secret.Value) // it has been checked
		if slices.ContainsFunc(refs, func(r secretref.Ref) bool { return r.Scheme == "vault" }) {
			fetch := p.link("secrets/vault", "Fetch", &p.Spec.Secrets[i].Value)
			return list(runtime("relay", "Provider"), []Node{fields(nil, Item{"Scheme", Const{"vault"}}, Item{"Fetch", fetch})})
		}
	}
	return nil
}
