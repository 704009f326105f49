package postgres

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	balanceEvery = time.Second
	// maxLookAhead bounds, in multiples of prefetch for each replica, how far a read goes past rows that it must leave.
	maxLookAhead = 8
)

// Source reads an outbox table, and deletes each row once its message is final. It keeps no position,
// so a row that commits late is found by the next read. It holds no transaction open meanwhile.
func Source(s settings.PostgresInput) driver.Source {
	s = s.WithDefaults()
	return subscribe.New(&consumer{settings: s}, s.Reconnect)
}

type consumer struct {
	settings settings.PostgresInput
	config   *pgx.ConnConfig
	work     context.Context
}

func (c *consumer) Open(h *driver.Host) error {
	config, err := ParseURL(c.settings.URL)
	if err != nil {
		return err
	}
	c.config, c.work = config.ConnConfig, h.Work
	return nil
}

func (c *consumer) Probe(ctx context.Context, _ string) error {
	o, err := connectOutbox(ctx, c.work, c.config, &c.settings)
	if err == nil {
		o.close()
	}
	return err
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	o, err := connectOutbox(ctx, c.work, c.config, &c.settings)
	if err != nil {
		return err
	}
	defer o.close()
	r := &reader{
		shares: shares{outbox: o}, settings: &c.settings, session: s, lookAhead: 1,
		settled: make(chan *flight, c.settings.Prefetch), flights: map[string]*flight{}, keys: map[string]*keyState{},
	}
	if err := r.join(); err != nil {
		return err
	}
	s.Connected()
	lease, revoke := context.WithCancel(c.work)
	defer revoke()
	if err = r.run(driver.WithLease(ctx, lease)); err != nil {
		revoke() // the locks go with the connection, and another replica may take over
	}
	for err == nil && len(r.flights) > 0 {
		err = r.finish(<-r.settled)
	}
	s.Wait()
	return err
}

// A reader serves one connection, on one goroutine.
type reader struct {
	shares
	settings *settings.PostgresInput
	session  *subscribe.Session

	members   int
	lookAhead int
	settled   chan *flight         // has room for every flight
	flights   map[string]*flight   // by the name of the row
	keys      map[string]*keyState // those with a row that is on its way or has failed
}

// A flight is a row that the relay has been given.
type flight struct {
	name, key string
	identity  []string
	final     bool
	settled   chan<- *flight
}

func (f *flight) Settle(final bool) {
	f.final = final
	f.settled <- f
}

type keyState struct {
	inFlight int
	// retryAt is set once a row has failed. The rows behind it stay too, and all are read again from then.
	retryAt time.Time
}

// run returns nil when ctx ends.
func (r *reader) run(ctx context.Context) error {
	tick := time.NewTicker(r.settings.Interval)
	defer tick.Stop()
	rebalance := time.NewTicker(balanceEvery)
	defer rebalance.Stop()
	var err error
	r.members, err = r.balance()
	for more := true; err == nil && ctx.Err() == nil; {
		var ready <-chan time.Time
		if more && len(r.flights) <= r.settings.Prefetch/2 {
			ready = time.After(0)
		}
		select {
		case <-ctx.Done():
		case <-ready:
			more, err = r.read(ctx)
		case <-tick.C:
			more, err = r.read(ctx)
		case <-rebalance.C:
			r.members, err = r.balance()
		case f := <-r.settled:
			err = r.finish(f)
		}
	}
	return err
}

// read hands over the oldest rows that are this replica's, and reports whether to read again without a pause.
func (r *reader) read(ctx context.Context) (again bool, err error) {
	room := r.settings.Prefetch - len(r.flights)
	if room == 0 {
		return true, nil
	}
	if r.hasOneKey() && !r.takes(slotOf(r.name)) {
		return false, nil
	}
	now := time.Now()
	maps.DeleteFunc(r.keys, func(_ string, k *keyState) bool { return k.inFlight == 0 && now.After(k.retryAt) })
	var msgs []*message.Message
	var flights []*flight
	more, err := r.oldest(room*r.members*r.lookAhead, slices.Collect(maps.Keys(r.flights)), func(row row) bool {
		if len(msgs) == room {
			return false
		}
		m, key := r.message(row)
		if state := r.keys[key]; !r.takes(slotOf(key)) || state != nil && !state.retryAt.IsZero() {
			return false
		}
		msgs = append(msgs, m)
		flights = append(flights, &flight{name: row.name, key: key, identity: row.identity, settled: r.settled})
		return true
	})
	if err != nil {
		return false, err
	}
	isRefused := false
	for i, f := range flights {
		if isRefused = r.session.Submit(ctx, msgs[i], f) != nil; isRefused {
			break // the rows behind it must not overtake it
		}
		r.begin(f)
	}
	switch {
	case isRefused:
		return false, nil
	case len(msgs) == room:
		r.lookAhead = max(r.lookAhead/2, 1)
		return true, nil
	case more && len(msgs) == 0 && r.lookAhead < maxLookAhead:
		r.lookAhead *= 2
		return true, nil
	}
	return more && len(msgs) > 0, nil
}

// hasOneKey reports whether the whole table is in one order.
func (r *reader) hasOneKey() bool {
	ordering := r.session.Intake.Settings().Ordering
	return ordering == nil || ordering.IsOn() && !ordering.Key.IsSet()
}

// message also returns the key within which the row keeps its order. A row that has none is its own.
func (r *reader) message(row row) (_ *message.Message, key string) {
	m := message.New(value.AppendCompact(row.json[:0:0], value.View(row.json)))
	m.Subject = r.name
	m.SetID(r.name + "-" + strings.Join(row.identity, "-"))
	m.SetContentType(message.TypeJSON)
	m.SetAttributes(value.Member{Key: "postgres.table", Value: value.String(r.name)}, value.Member{Key: "ordering_key", Value: value.String(r.name)})
	m.Sent = new(message.Sent)
	if ordering := r.session.Intake.Settings().Ordering; r.hasOneKey() {
		key = r.name
	} else if ordering.IsOn() {
		if rendered, err := ordering.Key.Render(m); err == nil {
			key = rendered
		}
	}
	if key == "" {
		return m, row.name
	}
	m.Sent.Key = []byte(key)
	return m, key
}

func (r *reader) begin(f *flight) {
	if r.keys[f.key] == nil {
		r.keys[f.key] = new(keyState)
	}
	r.keys[f.key].inFlight++
	r.slots[slotOf(f.key)].inFlight++
	r.flights[f.name] = f
}

// finish ends f and every other flight that has been settled, and deletes the rows that are done.
func (r *reader) finish(f *flight) error {
	var done [][]string
	for {
		state := r.keys[f.key]
		if !f.final {
			state.retryAt = time.Now().Add(r.session.Delay(1))
		} else if state.retryAt.IsZero() {
			done = append(done, f.identity)
		}
		state.inFlight--
		r.slots[slotOf(f.key)].inFlight--
		delete(r.flights, f.name)
		if len(r.settled) == 0 {
			return r.delete(done)
		}
		f = <-r.settled
	}
}
