package report

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The bounds of the runtime that no key sets.
const (
	callerLimit = 30 * time.Second
	aiLimit     = 10 * time.Second
	enrichLimit = 2 * time.Second
)

// A Route is what one route promises.
type Route struct {
	Name string   `json:"name"`
	At   string   `json:"at"`
	From []string `json:"from"`
	To   []string `json:"to"`

	CrashLoses   Verdict `json:"crash_can_lose"`
	CrashRepeats Verdict `json:"crash_can_repeat"`
	// Outage is how long a destination may refuse connections before a message is dead-lettered.
	Outage     Span `json:"longest_outage"`
	CallerWait Span `json:"longest_caller_wait"`
}

// A Verdict is an answer with its reason.
type Verdict struct {
	Yes bool   `json:"yes"`
	Why string `json:"why"`
}

func (v Verdict) String() string { return map[bool]string{false: "no: ", true: "yes: "}[v.Yes] + v.Why }

// A Span is a time with its reason. Seconds is nil where the question does not arise.
type Span struct {
	Seconds *float64 `json:"seconds"`
	Why     string   `json:"why"`
}

func span(d time.Duration, why string) Span { return Span{new(d.Seconds()), why} }

func (s Span) String() string {
	if s.Seconds == nil {
		return s.Why
	}
	text := time.Duration(*s.Seconds * float64(time.Second)).Round(time.Millisecond).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text) + ": " + s.Why
}

type reader struct {
	*spec.Spec
	route        *settings.Route
	sources      []*settings.Source
	destinations []*settings.Destination
}

func readRoute(s *spec.Spec, route *settings.Route) reader {
	r := reader{Spec: s, route: route}
	for i := range s.Sources {
		if slices.Contains(route.From, s.Sources[i].Name) {
			r.sources = append(r.sources, &s.Sources[i])
		}
	}
	for _, pick := range s.Picks(route) {
		if d := s.Destination(pick.Text); !slices.Contains(r.destinations, d) {
			r.destinations = append(r.destinations, d)
		}
	}
	return r
}

// A holdup is the slowest route of a source. A caller is answered when all its routes have finished.
type holdup struct {
	route *settings.Route
	work  time.Duration
}

func describeRoutes(s *spec.Spec) []Route {
	readers, holdups := make([]reader, len(s.Routes)), map[*settings.Source]holdup{}
	for i := range s.Routes {
		readers[i] = readRoute(s, &s.Routes[i])
		own := holdup{&s.Routes[i], readers[i].work()}
		for _, source := range readers[i].sources {
			if own.work > holdups[source].work {
				holdups[source] = own
			}
		}
	}
	routes := make([]Route, len(readers))
	for i, r := range readers {
		routes[i] = r.describe(holdups)
	}
	return routes
}

func (r reader) describe(holdups map[*settings.Source]holdup) Route {
	out := Route{Name: r.route.Name, At: r.Of(r.route).At.String(), From: r.route.From}
	for _, d := range r.destinations {
		out.To = append(out.To, d.Name)
	}
	out.CrashLoses, out.CrashRepeats, out.Outage, out.CallerWait = r.loses(), r.repeats(), r.outage(), r.callerWait(holdups)
	if r.dependsOnEnvironment() {
		for _, why := range []*string{&out.CrashLoses.Why, &out.Outage.Why, &out.CallerWait.Why} {
			*why += " (taking the default for keys that come from the environment)"
		}
	}
	return out
}

func (r reader) dependsOnEnvironment() bool {
	holders := []any{&r.Defaults, &r.Buffer}
	for _, s := range r.sources {
		holders = append(holders, s)
	}
	for _, d := range r.destinations {
		for _, hop := range r.Chain(d) {
			holders = append(holders, hop)
		}
	}
	for _, holder := range holders {
		for o := range r.Of(holder).All() {
			if kind := reflect.Indirect(reflect.ValueOf(o.Field).Elem()).Kind(); o.Uses != nil && (len(o.Key.Enum) > 0 || kind != reflect.String && kind != reflect.Struct) {
				return true
			}
		}
	}
	return false
}

func row(s *settings.Source) catalog.Driver {
	row, _ := catalog.Sources.Of(s.Type, s.Driver)
	return row
}

func acks(s *settings.Source) bool { return row(s).Acks != nil && row(s).Acks(s.Driver) }

func (r reader) loses() Verdict {
	disk := r.Buffer.Type == "disk"
	for _, s := range r.sources {
		switch {
		case s.Type == "file" || s.Type == "openai":
		case !acks(s) && disk:
			return Verdict{true, fmt.Sprintf("source %q takes no ack, so what it has read and not yet written to disk is gone", s.Name)}
		case !acks(s):
			return Verdict{true, fmt.Sprintf("source %q takes no ack, and the buffer is in memory", s.Name)}
		case disk && !*r.Buffer.WithDefaults().Sync:
			return Verdict{true, "the buffer is not synced, so a crash of the machine can lose its latest writes"}
		case disk:
		case s.Ack == "accepted":
			return Verdict{true, fmt.Sprintf("source %q acks messages that are only in memory", s.Name)}
		}
	}
	for _, d := range r.destinations {
		if !d.IsRequired() && !d.Shadow {
			return Verdict{true, fmt.Sprintf("the copy for %q, which is not required; every other is safe", d.Name)}
		}
	}
	if disk && slices.ContainsFunc(r.sources, func(s *settings.Source) bool { return s.Type == "openai" }) {
		return Verdict{false, "a request to an openai source comes again from its caller, and any other message is on disk before it is acknowledged"}
	} else if disk {
		return Verdict{false, "a message is on disk before it is acknowledged"}
	}
	return Verdict{false, "what was not finished comes again from its source"}
}

func (r reader) repeats() Verdict {
	why := ""
	for _, s := range r.sources {
		if s.Type == "file" {
			why = fmt.Sprintf("source %q starts again from its first line", s.Name)
		} else if acks(s) {
			why = cmp.Or(why, fmt.Sprintf("source %q is sent again what it had not acknowledged", s.Name))
		}
	}
	if r.Buffer.Type == "disk" {
		why = cmp.Or(why, "deliveries that were in flight are made again from disk")
	}
	return Verdict{why != "", cmp.Or(why, "nothing is sent again after a crash")}
}
