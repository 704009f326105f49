package kafka

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// deliveryLimit is how long the client keeps trying a record, even one whose attempt has timed out.
	deliveryLimit = 30 * time.Second
	// parkLimit is how long the result of such a record is kept for its retry.
	parkLimit = 10 * time.Minute
)

// A flight is a record that a client has been given. Its result may be read once it has ended.
type flight struct {
	record kgo.Record // which the client fills in
	err    error
	ended  atomic.Bool
	group  *flightGroup
	expiry *time.Timer // guarded by parking.mu
}

// A flightGroup is the flights that one attempt has launched.
type flightGroup struct {
	open atomic.Int32
	done chan struct{}
}

func (g *flightGroup) leave() {
	if g.open.Add(-1) == 0 {
		close(g.done)
	}
}

// launch gives the client a copy of each record that has no flight. It does not lend
// them the attempt's context, whose end would fail other records of the partition.
func (p *producer) launch(all []*shipment) {
	ctx, flights := p.deliveryContext(), make([]flight, len(all))
	group := &flightGroup{done: make(chan struct{})}
	group.open.Add(1)
	defer group.leave()
	for i, s := range all {
		if s.flight != nil {
			continue
		}
		f := &flights[i]
		f.record, f.group, s.flight = s.record, group, f
		group.open.Add(1)
		p.Produce(ctx, &f.record, func(_ *kgo.Record, err error) {
			f.err = err
			if errors.Is(err, kgo.ErrClientClosed) {
				f.err = context.Cause(p.life)
			}
			f.ended.Store(true)
			group.leave()
		})
	}
}

// await returns the result of f, or the error of ctx.
func (f *flight) await(ctx context.Context) error {
	if !f.ended.Load() {
		select {
		case <-f.group.done:
		case <-ctx.Done():
		}
	}
	if f.ended.Load() {
		return f.err
	}
	return ctx.Err()
}

// A window is the context that the records of one second share.
type window struct {
	ctx   context.Context
	began time.Time
}

// deliveryContext ends about deliveryLimit from now. The client's own limit
// counts from a record's timestamp, which for a copy is long past.
func (p *producer) deliveryContext() context.Context {
	if w := p.window.Load(); w != nil && time.Since(w.began) < time.Second {
		return w.ctx
	}
	ctx, cancel := context.WithTimeout(context.Background(), deliveryLimit)
	context.AfterFunc(ctx, cancel)
	p.window.Store(&window{ctx, time.Now()})
	return ctx
}

// A fingerprint tells the retry of a delivery from every other.
type fingerprint struct {
	identity, topic, key string
	value                uint64
}

// parking keeps the flights whose attempts have timed out. A client cannot take
// a record back, so a retry that produced it again would write it twice.
type parking struct {
	seed   maphash.Seed
	length atomic.Int64

	mu      sync.Mutex
	flights map[fingerprint]*flight
}

func newParking() *parking {
	return &parking{seed: maphash.MakeSeed(), flights: map[fingerprint]*flight{}}
}

func (p *parking) fingerprint(s *shipment) fingerprint {
	return fingerprint{s.identity, s.record.Topic, string(s.record.Key), maphash.Bytes(p.seed, s.record.Value)}
}

// park keeps the flight of s for parkLimit.
func (p *parking) park(s *shipment) {
	id, f := p.fingerprint(s), s.flight
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flights[id] = f
	p.length.Store(int64(len(p.flights)))
	if f.expiry == nil {
		f.expiry = time.AfterFunc(parkLimit, func() { p.take(id) })
	} else {
		f.expiry.Reset(parkLimit)
	}
}

// resume returns the parked flight of s, unless there is none or it has failed.
func (p *parking) resume(s *shipment) *flight {
	if p.length.Load() == 0 {
		return nil
	}
	f := p.take(p.fingerprint(s))
	if f == nil || f.ended.Load() && f.err != nil {
		return nil
	}
	return f
}

func (p *parking) take(id fingerprint) *flight {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.flights[id]
	if f != nil {
		f.expiry.Stop()
		delete(p.flights, id)
		p.length.Store(int64(len(p.flights)))
	}
	return f
}
