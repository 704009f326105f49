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
	"github.com/hikyakuc/hikyakuc/internal/backoff"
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
		case row(s).Answers && s.Respond == nil && r.work() > callerLimit:
			return Verdict{true, fmt.Sprintf("a caller of %q is answered pending after 30s, and the message is then only in memory", s.Name)}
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
	why := "what was not finished comes again from its source"
	if slices.ContainsFunc(r.sources, func(s *settings.Source) bool { return row(s).Answers && s.Respond == nil }) {
		why += ", unless it queued for 30s and its caller was answered pending"
	}
	return Verdict{false, why}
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

// tries returns the waits of d's chain, and the time that its attempts can take besides.
func (r reader) tries(d *settings.Destination) (waits, attempts time.Duration) {
	const ages = 100 * 365 * 24 * time.Hour // so that nothing overflows
	times := func(n int, d time.Duration) time.Duration {
		return time.Duration(min(float64(n)*float64(d), float64(ages)))
	}
	for _, hop := range r.Chain(d) {
		row, _ := catalog.Destinations.Of(hop.Type, hop.Driver)
		policy, endpoints := hop.Inherit(r.Defaults), 1
		if g, ok := hop.Driver.(*settings.Group); ok {
			endpoints = len(g.Members)
			for _, m := range g.Members {
				member, _ := catalog.Destinations.Of(m.Type, m.Driver)
				row.Timeout = max(row.Timeout, member.Timeout)
			}
		}
		policy.Timeout = cmp.Or(hop.Timeout, r.Defaults.Timeout, row.Timeout, policy.Timeout)
		retry := policy.Retry
		for n := 1; n < min(retry.Attempts, 64); n++ {
			waits = min(waits+times(endpoints, backoff.Wait(n, retry.Backoff, retry.MaxBackoff, "none")), ages)
		}
		waits = min(waits+times(endpoints, times(max(retry.Attempts-64, 0), retry.MaxBackoff)), ages)
		if !row.Stream {
			attempts = min(attempts+times(endpoints, times(retry.Attempts, policy.Timeout)), ages)
		}
	}
	if deadline := d.Inherit(r.Defaults).Deadline; deadline > 0 {
		waits = min(waits, deadline)
		attempts = min(attempts, deadline-waits)
	}
	return waits, attempts
}

func (r reader) outage() Span {
	shortest := Span{Why: "no destination is required"}
	for _, d := range r.destinations {
		waits, _ := r.tries(d)
		policy, why := d.Inherit(r.Defaults), fmt.Sprintf("the retries of %q", d.Name)
		if len(d.Fallback) > 0 {
			why += " and its fallbacks, if all are down"
		}
		if waits > 0 && policy.Retry.Jitter != "none" {
			why += "; jitter shortens that"
		}
		if waits > 0 && (*policy.CircuitBreaker.Enabled || *policy.RetryBudget.Enabled) {
			why += "; under load the breaker or the retry budget gives up sooner"
		}
		s := span(waits, why)
		if d.Hold != nil {
			s = span(d.Hold.MaxAge, fmt.Sprintf("%q holds its messages, in up to half of buffer.max_bytes", d.Name))
		}
		if d.IsRequired() && (shortest.Seconds == nil || *s.Seconds < *shortest.Seconds) {
			shortest = s
		}
	}
	return shortest
}

// work returns how long a message can take that queues behind no other.
func (r reader) work() (total time.Duration) {
	for _, router := range r.route.Router.Chain() {
		if router.Type == "ai" {
			total += cmp.Or(router.Timeout, aiLimit)
		}
	}
	slowest := time.Duration(0)
	for _, d := range r.destinations {
		waits, attempts := r.tries(d)
		own := waits + attempts + d.DeliverAfter + enriching(d.Transforms)
		if d.Batch != nil {
			own += cmp.Or(d.Batch.MaxWait, time.Second)
		}
		if d.DeliverAt.IsSet() {
			own = math.MaxInt64 / 2
		}
		if d.IsRequired() || slices.ContainsFunc(r.sources, func(s *settings.Source) bool {
			return s.Ordering != nil || s.Respond != nil && s.Respond.From == d.Name
		}) {
			slowest = max(slowest, own)
		}
	}
	return total + enriching(r.route.Transforms) + slowest
}

func enriching(steps []settings.Transform) (total time.Duration) {
	for _, t := range steps {
		if t.Enrich != nil {
			total += cmp.Or(t.Enrich.Timeout, enrichLimit)
		}
	}
	return total
}

func (r reader) callerWait(holdups map[*settings.Source]holdup) Span {
	longest := Span{Why: "no source keeps a caller waiting"}
	for _, s := range r.sources {
		limit, answer := callerLimit, "202 pending"
		if s.Respond != nil {
			limit, answer = cmp.Or(s.Respond.Timeout, callerLimit), "504"
		}
		api, asks := s.Driver.(*settings.OpenAIListen)
		if asks {
			limit, answer = api.Wait(), "504"
		}
		wait := span(limit, fmt.Sprintf("a caller of %q is then answered %s", s.Name, answer))
		if s.Ack == "accepted" {
			wait = span(0, fmt.Sprintf("a caller of %q is answered once the message is in the buffer", s.Name))
		} else if slowest := holdups[s]; slowest.work < limit {
			attempts := "every attempt"
			if slowest.work > r.work() {
				attempts += fmt.Sprintf(" of route %q, which the caller also waits for,", slowest.route.Name)
			}
			wait = span(slowest.work, fmt.Sprintf("if %s times out; up to %v if the message queues behind others", attempts, limit))
		}
		if (row(s).Answers || asks) && (longest.Seconds == nil || *wait.Seconds > *longest.Seconds) {
			longest = wait
		}
	}
	return longest
}
