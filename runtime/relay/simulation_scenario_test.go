package relay_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/batch"
	"github.com/hikyakuc/hikyakuc/runtime/dedupe"
	"github.com/hikyakuc/hikyakuc/runtime/disk"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/notify"
	"github.com/hikyakuc/hikyakuc/runtime/ratelimit"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/stores/memory"
)

// A scenario is a spec, its traffic, and what goes wrong at its receivers.
type scenario struct {
	OnDisk, HasDeadLetter bool
	// Script says that a source of lines comes to an end.
	Script       bool
	BufferSize   int
	Sources      []sourceSpec
	Routes       []routeSpec
	Destinations []destinationSpec
	traffic      []*sent
}

// The kinds of sender.
const (
	broker = "broker" // hands over many at a time, and keeps each until it is acked
	caller = "caller" // waits for each answer, and repeats what is refused
	lines  = "lines"  // hears nothing
)

type sourceSpec struct {
	Name, Kind                 string
	Ordered, Deduped, Accepted bool
	// ByKey makes the order that of the broker's own keys, and not of a template.
	ByKey bool
}

type routeSpec struct {
	Name     string
	From, To []string
	// It skips every nth message, unless that is 0.
	SkipsEvery int
	DoesIO     bool
	// Its step's service is down from the start until then.
	ServiceBack time.Duration
	// It splits a message into so many parts, unless that is 0. The split follows its step, or precedes it.
	Parts       int
	SplitsFirst bool
}

type destinationSpec struct {
	Name, Address, Fallback, OnOutage  string
	Concurrency, Attempts              int
	BestEffort, Holds, Batches, Stream bool
	NoBreaker, DropsBriefly, Merges    bool
	PerSecond                          float64
	Delay, Deadline                    time.Duration
	Outages                            []outage
	// PerKey gives each ordering key a lane.
	PerKey bool
	Pauses []pause
}

// A pause is of one lane, or with no key, of the destination.
type pause struct {
	From, Until time.Duration
	Key         string
}

// An outage has the status that all requests get, or one of these.
type outage struct {
	From, Until time.Duration
	Status      int
}

const (
	noConnection = iota
	noAnswer
)

// A flaw is what is wrong with a message.
type flaw int

const (
	sound        flaw = iota
	failsRoute        // every route's step fails on it
	isRefused         // every receiver answers 400
	breaksServer      // every receiver answers 500
	isThrottled       // every receiver answers 429; no random scenario has it
)

// A sent is one message of the traffic.
type sent struct {
	number int
	source *sourceSpec
	at     time.Duration
	key    int
	flaw   flaw
	tries  atomic.Int32 // by a caller, if it breaks the server
}

func randomScenario(dice *rand.Rand) *scenario {
	oneIn := func(n int) bool { return dice.IntN(n) == 0 }
	s := &scenario{OnDisk: oneIn(2), HasDeadLetter: oneIn(2), BufferSize: pick(dice, 4, 16, 1000)}
	for i := range 1 + dice.IntN(2) {
		kind := pick(dice, broker, broker, caller, caller, lines)
		s.Sources = append(s.Sources, sourceSpec{
			Name: fmt.Sprint("in", i), Kind: kind, Ordered: oneIn(2), Deduped: oneIn(4), Accepted: s.OnDisk && kind != lines && oneIn(2),
			ByKey: kind == broker && oneIn(2),
		})
	}
	for i := range 1 + dice.IntN(3) {
		s.Destinations = append(s.Destinations, randomDestination(dice, s, i))
	}
	for i := range 1 + dice.IntN(3) {
		r := routeSpec{Name: fmt.Sprint("route", i), SkipsEvery: pick(dice, 0, 0, 2, 5), DoesIO: oneIn(4)}
		if r.DoesIO && !s.HasDeadLetter && oneIn(2) {
			r.ServiceBack = randomTime(dice, troubled)
		}
		for _, source := range s.Sources {
			if i == 0 || oneIn(2) {
				r.From = append(r.From, source.Name)
			}
		}
		for _, j := range dice.Perm(len(s.Destinations))[:1+dice.IntN(len(s.Destinations))] {
			r.To = append(r.To, s.Destinations[j].Name)
		}
		s.Routes = append(s.Routes, r)
	}
	s.traffic = randomTraffic(dice, s)
	for i := range s.Destinations {
		addLanesAndPause(dice, s, &s.Destinations[i])
	}
	for i := range s.Routes {
		if r := &s.Routes[i]; oneIn(4) {
			r.Parts, r.SplitsFirst = pick(dice, 1, 2, 5), oneIn(2)
		}
	}
	return s
}

func addLanesAndPause(dice *rand.Rand, s *scenario, d *destinationSpec) {
	isFallback := slices.ContainsFunc(s.Destinations, func(other destinationSpec) bool { return other.Fallback == d.Name })
	d.PerKey = !d.Stream && !isFallback && dice.IntN(4) == 0
	if dice.IntN(5) > 0 {
		return
	}
	p := pause{From: randomTime(dice, troubled)}
	p.Until = p.From + randomTime(dice, pick(dice, time.Second, time.Minute, 10*time.Minute))
	if d.PerKey {
		p.Key = pick(dice, "", "0", "1")
	}
	d.Pauses = []pause{p}
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

func randomDestination(dice *rand.Rand, s *scenario, i int) destinationSpec {
	oneIn := func(n int) bool { return dice.IntN(n) == 0 }
	d := destinationSpec{
		Name: fmt.Sprint("out", i), Address: fmt.Sprint("address", dice.IntN(3)),
		Concurrency: pick(dice, 1, 4, 256), Attempts: pick(dice, 1, 3, 5), BestEffort: i > 0 && oneIn(6), Stream: oneIn(6),
		Batches: oneIn(5), NoBreaker: oneIn(3), DropsBriefly: oneIn(3), Merges: oneIn(3),
	}
	if oneIn(6) {
		d.Delay = 2 * time.Second
	}
	if oneIn(6) {
		d.PerSecond = 20
	}
	if d.Stream {
		d.Address = d.Name
	}
	if !d.BestEffort {
		d.OnOutage = pick(dice, "", "", "wait", "dead_letter")
		d.Holds = s.OnDisk && d.OnOutage != "dead_letter" && oneIn(3)
	}
	if i > 0 && oneIn(4) {
		d.Fallback = s.Destinations[dice.IntN(i)].Name
	}
	for range dice.IntN(3) {
		from, status := randomTime(dice, troubled), pick(dice, noConnection, noAnswer, 503, 429, 500, 401)
		if d.Stream {
			status = noConnection
		}
		d.Outages = append(d.Outages, outage{from, from + randomTime(dice, pick(dice, time.Second, time.Minute, 10*time.Minute)), status})
	}
	return d
}

// randomTraffic comes in bursts, with the order of sending.
func randomTraffic(dice *rand.Rand, s *scenario) (traffic []*sent) {
	var at time.Duration
	flaws := pick(dice, 0, 20, 60)
	for n := range 20 + dice.IntN(60) {
		if dice.IntN(8) == 0 {
			at += randomTime(dice, troubled/5)
		}
		m := &sent{number: n, source: &s.Sources[dice.IntN(len(s.Sources))], at: min(at, troubled), key: dice.IntN(4)}
		if flaws > 0 && dice.IntN(flaws) == 0 {
			m.flaw = pick(dice, failsRoute, isRefused, breaksServer)
		}
		traffic = append(traffic, m)
	}
	return traffic
}

func (s *scenario) String() string {
	return strings.ReplaceAll(fmt.Sprintf("disk=%v dead_letter=%v size=%d\n%+v\n%+v\n%+v",
		s.OnDisk, s.HasDeadLetter, s.BufferSize, s.Sources, s.Routes, s.Destinations), "} {N", "}\n {N")
}

func (s *scenario) destination(name string) *destinationSpec {
	return &s.Destinations[slices.IndexFunc(s.Destinations, func(d destinationSpec) bool { return d.Name == name })]
}

func (s *scenario) chain(name string) (all []*destinationSpec) {
	for name != "" {
		all = append(all, s.destination(name))
		name = s.destination(name).Fallback
	}
	return all
}

func (s *scenario) waits(d *destinationSpec) bool {
	return d.Holds || d.OnOutage == "wait" || d.OnOutage == "" && !s.HasDeadLetter
}

func (r *routeSpec) takes(m *sent) bool {
	return slices.Contains(r.From, m.source.Name) && (r.SkipsEvery == 0 || m.number%r.SkipsEvery != 0)
}

// config is what the compiler would make of the scenario.
func (p *process) config() relay.Config {
	c := relay.Config{
		Buffer:     settings.Buffer{Size: p.BufferSize},
		Splits:     relay.Splits,
		DeadLetter: relay.DeadLetter{Named: p.HasDeadLetter, Driver: deadLetterQueue{p}},
		Stores:     []relay.Store{{Name: "memory", Open: memory.Opener(settings.MemoryStore{})}},
	}
	if p.OnDisk {
		c.Disk = disk.Open
		c.Buffer = settings.Buffer{Type: "disk", Path: p.bufferPath, Size: p.BufferSize, Sync: new(false)}
	}
	for i := range p.Sources {
		c.Sources = append(c.Sources, p.sourceConfig(&p.Sources[i]))
	}
	for i := range p.Destinations {
		c.Destinations = append(c.Destinations, p.destinationConfig(&p.Destinations[i]))
	}
	c.Destinations = append(c.Destinations, relay.Destination{Settings: settings.Destination{Name: "pager"}, Driver: pager{p}})
	c.Notifier = notify.New([]settings.Notify{{On: []string{"outage", "recovered"}, To: []string{"pager"}}})
	for i := range p.Routes {
		c.Routes = append(c.Routes, p.routeConfig(&p.Routes[i]))
	}
	return c
}

func header(name string) settings.Template {
	return settings.Template{Func: func(dst []byte, m *message.Message) ([]byte, error) {
		return append(dst, m.Header.Get(name)...), nil
	}}
}

func (p *process) sourceConfig(s *sourceSpec) relay.Source {
	c := relay.Source{Settings: settings.Source{Name: s.Name, Type: s.Kind}, Driver: &sender{process: p, spec: s}}
	if s.Accepted {
		c.Settings.Ack = "accepted"
	}
	if s.Deduped {
		c.Dedupe = dedupe.New(settings.Dedupe{Key: header("Number")})
	}
	switch {
	case !s.Ordered:
		c.Settings.Ordering = &settings.Ordering{Enabled: new(false)}
	case !s.ByKey:
		c.Settings.Ordering = &settings.Ordering{Key: header("Orderingkey")}
	}
	return c
}

func (p *process) destinationConfig(d *destinationSpec) relay.Destination {
	s := settings.Destination{Name: d.Name, Concurrency: d.Concurrency, Required: new(!d.BestEffort)}
	s.OnOutage, s.Retry.Attempts, s.CircuitBreaker.Enabled = d.OnOutage, d.Attempts, new(!d.NoBreaker)
	s.Deadline = d.Deadline
	if d.Fallback != "" {
		s.Fallback = []string{d.Fallback}
	}
	if d.Holds {
		s.Hold = new(settings.Hold)
	}
	c := relay.Destination{Settings: s, Driver: receiver{p, d}}
	if d.Merges {
		c.Driver = merger{receiver{p, d}}
	}
	if d.Stream {
		c.Driver = stream{receiver{p, d}}
	}
	if d.Delay > 0 {
		c.Features = append(c.Features, relay.Delay(settings.Delay{DeliverAfter: d.Delay}))
	}
	if d.Batches && !slices.ContainsFunc(p.chain(d.Name), func(hop *destinationSpec) bool { return hop.Stream }) {
		c.Features = append(c.Features, relay.Batch(settings.Batch{MaxMessages: 5, MaxWait: 200 * time.Millisecond}, batch.Pack))
	}
	if d.PerSecond > 0 {
		c.Features = append(c.Features, relay.RateLimit(settings.RateLimit{PerSecond: d.PerSecond}, ratelimit.New))
	}
	if d.PerKey {
		c.Features = append(c.Features, relay.Per(settings.Per{Key: header("Orderingkey")}, nil))
	}
	return c
}

func (p *process) routeConfig(r *routeSpec) relay.Route {
	step := func(ctx context.Context, m *message.Message) error {
		if r.DoesIO {
			if err := sleep(ctx, 20*time.Millisecond); err != nil {
				return err
			}
			if time.Since(p.began) < r.ServiceBack {
				return &model.Error{Reason: model.Unavailable, Err: errors.New("connection refused")}
			}
		}
		if p.ledger.sent(m).flaw == failsRoute {
			return errors.New("the step fails")
		}
		m.SetHeader("Route", r.Name)
		return nil
	}
	copies := func(m *message.Message) (transform.Parts, error) {
		body := m.Body()
		return func(yield func([]byte, error) bool) {
			for range r.Parts {
				if !yield(body, nil) {
					return
				}
			}
		}, nil
	}
	steps := []transform.Step{{Apply: step, Waits: r.DoesIO}}
	if r.Parts > 0 {
		steps = append(steps, transform.Step{Split: copies})
	}
	if r.SplitsFirst {
		slices.Reverse(steps)
	}
	return relay.Route{
		Settings:   settings.Route{Name: r.Name, From: r.From},
		Filter:     func(m *message.Message) (bool, error) { return r.takes(p.ledger.sent(m)), nil },
		Transforms: steps,
		Routers:    []router.Router{router.Static(r.To...)},
	}
}
