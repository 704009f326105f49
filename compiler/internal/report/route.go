package report

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Route is what one route promises.
type Route struct {
	Name string   `json:"name"`
	At   string   `json:"at"`
	From []string `json:"from"`
	To   []string `json:"to"`

	CrashLoses   Verdict `json:"crash_can_lose"`
	CrashRepeats Verdict `json:"crash_can_repeat"`
	// OtherLosses is what can be lost without a crash.
	OtherLosses []string `json:"can_also_lose"`
	Order       Verdict  `json:"order_kept"`
	// Outage is how long a destination may refuse connections, under any load, before a message is given up.
	Outage     Span `json:"longest_outage"`
	CallerWait Span `json:"longest_caller_wait"`
}

// A Verdict is an answer with its reason.
type Verdict struct {
	Yes bool   `json:"yes"`
	Why string `json:"why"`
}

func (v Verdict) String() string { return map[bool]string{false: "no: ", true: "yes: "}[v.Yes] + v.Why }

// A Span is a time with its reason. Seconds is nil if there is no limit, or if the answer is not a time.
type Span struct {
	Seconds   *float64 `json:"seconds"`
	Unlimited bool     `json:"unlimited,omitempty"`
	Why       string   `json:"why"`

	untilFull bool // it depends on the traffic
}

func span(d time.Duration, why string) Span { return Span{Seconds: new(d.Seconds()), Why: why} }

// length orders spans by how much they promise.
func (s Span) length() float64 {
	switch {
	case s.Unlimited:
		return math.Inf(1)
	case s.untilFull:
		return math.SmallestNonzeroFloat64
	case s.Seconds == nil:
		return -1
	}
	return *s.Seconds
}

func (s Span) String() string {
	switch {
	case s.Unlimited:
		return "no limit: " + s.Why
	case s.Seconds == nil:
		return s.Why
	}
	return brief(time.Duration(*s.Seconds*float64(time.Second))) + ": " + s.Why
}

func brief(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.Round(time.Millisecond).String())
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

// A slowestRoute decides how long the callers of a source wait, since they are answered when all its routes have finished.
type slowestRoute struct {
	route *settings.Route
	work  time.Duration
}

func describeRoutes(s *spec.Spec) []Route {
	readers, slowest := make([]reader, len(s.Routes)), map[*settings.Source]slowestRoute{}
	for i := range s.Routes {
		readers[i] = readRoute(s, &s.Routes[i])
		own := slowestRoute{&s.Routes[i], readers[i].work()}
		for _, source := range readers[i].sources {
			if own.work > slowest[source].work {
				slowest[source] = own
			}
		}
	}
	routes := make([]Route, len(readers))
	for i, r := range readers {
		routes[i] = r.describe(slowest)
	}
	return routes
}

func (r reader) describe(slowest map[*settings.Source]slowestRoute) Route {
	out := Route{Name: r.route.Name, At: r.Of(r.route).At.String(), From: r.route.From}
	for _, d := range r.destinations {
		out.To = append(out.To, d.Name)
	}
	out.CrashLoses, out.CrashRepeats, out.Outage, out.CallerWait = r.loses(), r.repeats(), r.outage(), r.callerWait(slowest)
	out.OtherLosses, out.Order = r.otherLosses(), r.order()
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

func (r reader) repeats() Verdict {
	why := ""
	for _, s := range r.sources {
		if s.Type == "file" && acks(s) {
			why = cmp.Or(why, fmt.Sprintf("source %q reads again from its saved positions", s.Name))
		} else if s.Type == "file" {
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
