package check

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Lint warns of what is valid and may be unwise. s must have passed every check.
func Lint(s *spec.Spec, diags *diag.List) {
	l := linter{&checker{Checker: catalog.Checker{Spec: s, Diags: diags}}}
	l.admin()
	for i := range s.Sources {
		l.source(&s.Sources[i])
	}
	picked := map[string]bool{}
	for i := range s.Routes {
		for _, name := range s.Picks(&s.Routes[i]) {
			picked[name.Text] = true
		}
		l.route(&s.Routes[i])
	}
	for i := range s.Destinations {
		l.destination(&s.Destinations[i], picked[s.Destinations[i].Name])
	}
	const keepThem = "set dead_letter to a file or a queue, or give it a fallback"
	switch d := s.DeadLetter; {
	case s.Journal != nil:
	case d == nil:
		l.warn(&s.Name, keepThem, "dead letters go to stderr alone, and are gone if nobody keeps the log")
	case (d.Type == "stdout" || d.Type == "stderr") && len(d.Fallback) == 0:
		l.warn(&d.Type, keepThem, "dead letters go to %s alone, and are gone if nobody keeps that", d.Type)
	}
}

type linter struct{ *checker }

func (l linter) warn(field any, help, format string, args ...any) {
	o := l.Of(field)
	o.Report(l.Diags, diag.Warning, o.At, format, args...).Help = help
}

// key returns the value of a key of the struct that holder points to, or nil.
func (l linter) key(holder any, name string) *spec.Origin {
	children := l.Of(holder).Children
	if i := slices.IndexFunc(children, func(o *spec.Origin) bool { return o.Key.Name == name }); i >= 0 {
		return children[i]
	}
	return nil
}

func (l linter) admin() {
	if admin := &l.Server.Admin; !admin.Disabled && !l.Has(&admin.Token) {
		var at any = &l.Name
		if l.Has(&admin.Listen) {
			at = &admin.Listen
		}
		l.warn(at, "set server.admin.token", "the admin API has no token, so any process on the relay's machine may use it")
	}
}

func (l linter) listener(part any, can string) {
	listen := l.key(part, "listen")
	if tls := l.key(part, "tls"); listen != nil && l.key(part, "auth") == nil && (tls == nil || l.key(tls.Field, "client_ca_file") == nil) {
		l.warn(listen.Field, "add auth", "anyone who can reach this address can %s messages", can)
	}
}

func (l linter) source(s *settings.Source) {
	l.listener(s, "send")
	if l.acceptsIntoMemory(s) && !subscribes(s) { // every command warns of those that subscribe
		l.warn(&s.Ack, "set buffer.type: disk", "a crash loses the messages that were accepted into memory")
	}
}

func (l linter) destination(d *settings.Destination, picked bool) {
	l.listener(d, "read")
	row, _ := catalog.Destinations.Of(d.Type, d.Driver)
	group, isGroup := d.Driver.(*settings.Group)
	if picked && d.IsRequired() && len(d.Fallback) == 0 && !isGroup && !row.Stream && !d.Waits(l.Defaults, l.DeadLetter != nil) {
		l.warn(&d.Name, "set on_outage: wait, or add a fallback", "it is required and has no fallback, so an outage dead-letters its messages")
	}
	if isGroup && group.HealthCheck == nil && group.Strategy != "failover" {
		l.warn(&group.Strategy, "add health_check", "a member that is down keeps getting its share until its breaker opens")
	}
	for _, key := range []any{&d.DeliverAfter, &d.DeliverAt} {
		if l.Has(key) && l.Buffer.Type != "disk" {
			l.warn(key, "set buffer.type: disk", "delayed messages wait in memory, which a restart empties")
		}
	}
	for i, name := range d.Fallback {
		if l.Destination(name).Batch != nil {
			l.warn(&d.Fallback[i], "", "%q batches, which it does not do as a fallback", name)
		}
	}
}

func (l linter) route(r *settings.Route) {
	for i, name := range r.To {
		if l.Destination(name).Batch == nil {
			continue
		}
		oneAtATime := func(s settings.Source) bool {
			return slices.Contains(r.From, s.Name) && s.Ordering.IsOn()
		}
		if j := slices.IndexFunc(l.Sources, oneAtATime); j >= 0 {
			l.warn(&r.To[i], "if order does not matter, give the source ordering: {enabled: false}", "%q batches and source %q is ordered, so a batch has one message of each key, and a busy key makes small ones", name, l.Sources[j].Name)
		}
	}
	chain := r.Router.Chain()
	for i, router := range chain {
		if router.When != "" && i+1 == len(chain) {
			l.warn(&router.When, "add a fallback router", "this is the last router, so a message that when turns away is dead-lettered")
		}
		if router.History != nil && l.isInMemory(router.History.Store) {
			l.warn(&router.History.Key, "add a store of type redis", "history and corrections are kept in memory, which a restart empties")
		}
		if router.Type != "ai" {
			continue
		}
		l.ai(router, i+1 == len(chain))
		if len(chain) == 1 {
			l.warn(&router.Type, "add a fallback router", "a message is not routed while no model answers")
		}
	}
}

// isInMemory takes the name of a store, or none for the first.
func (l linter) isInMemory(store string) bool {
	i := slices.IndexFunc(l.Stores, func(s settings.Store) bool { return store == "" || s.Name == store })
	return i < 0 || l.Stores[i].Type == "memory"
}

func (l linter) ai(r *settings.Router, isLast bool) {
	models := catalog.ModelChain(&r.AI, &l.Models)
	for _, name := range models {
		if r.Engine != "generative" && (strings.Contains(*name, "latest") || strings.Contains(*name, "/~")) {
			l.warn(name, "name one version", "%s can change without notice, and its confidence with it", *name)
		}
	}
	if len(models) == 1 {
		l.warn(&r.Type, "add fallback_models", "the router has only one model")
	}
	switch o := l.Of(&r.MinConfidence); {
	case o != nil && o.Uses != nil:
	case r.MinConfidence == 0:
		l.warn(&r.Type, "set min_confidence", "the model is followed however unsure it is")
	case len(r.OnLowConfidence) == 0 && isLast:
		l.warn(&r.MinConfidence, "set on_low_confidence, or add a fallback router", "the spec does not say where a message goes when the model is unsure")
	}
}
