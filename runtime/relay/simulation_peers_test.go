package relay_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var sleep = backoff.Sleep

// A sender is the source of one process. It sends what earlier ones left unacked.
type sender struct {
	*process
	spec     *sourceSpec
	inFlight atomic.Int32
}

func (s *sender) Open(h *driver.Host) error {
	s.host.Store(h)
	return nil
}

func (s *sender) Run(ctx context.Context, in driver.Intake) error {
	var running sync.WaitGroup
	switch s.spec.Kind {
	case broker:
		s.publish(ctx, in)
	case lines:
		s.write(ctx, in)
	case caller:
		for key := range 4 {
			running.Go(func() { s.call(ctx, in, key) })
		}
	}
	running.Wait()
	if !s.Finite() {
		<-ctx.Done()
	}
	return nil
}

func (s *sender) Finite() bool { return s.Script && s.spec.Kind == lines }

// each yields the unacked messages at their times, until ctx ends.
func (s *sender) each(ctx context.Context) func(func(*sent) bool) {
	return func(yield func(*sent) bool) {
		for _, m := range s.traffic {
			if m.source != s.spec || s.ledger.isAcked(m) {
				continue
			}
			if sleep(ctx, time.Until(s.began.Add(m.at))) != nil || !yield(m) {
				return
			}
		}
	}
}

// An ack must be settled once.
type ack struct {
	sender  *sender
	message *sent
	outcome chan driver.Outcome
	settled atomic.Bool
}

func (s *sender) newAck(m *sent) *ack {
	return &ack{sender: s, message: m, outcome: make(chan driver.Outcome, 1)}
}

func (a *ack) Settle(o driver.Outcome) bool {
	if a.settled.Swap(true) {
		a.sender.t.Errorf("message %d was settled twice", a.message.number)
		return true
	}
	a.sender.inFlight.Add(-1)
	if o.Status != driver.Failed && !a.sender.dead.Load() {
		a.sender.ledger.acked(a.message, o, a.sender.disk)
	}
	a.outcome <- o
	return true
}

func (s *sender) publish(ctx context.Context, in driver.Intake) {
	var acks []*ack
	for m := range s.each(ctx) {
		a := s.newAck(m)
		if driver.Submit(ctx, in, m.message(), a) != nil {
			break
		}
		acks = append(acks, a)
		s.ledger.inFlight(s.spec, int(s.inFlight.Add(1)))
	}
	for _, a := range acks {
		if o := <-a.outcome; o.Status == driver.Failed && ctx.Err() == nil {
			s.t.Errorf("message %d went back to its broker, though the relay runs: %v", a.message.number, o.Err)
		}
	}
}

func (s *sender) call(ctx context.Context, in driver.Intake, key int) {
	for m := range s.each(ctx) {
		// A message that breaks the server may be refused for good, and its sender then gives up.
		for m.key == key && (m.flaw != breaksServer || m.tries.Add(1) <= 5) {
			a := s.newAck(m)
			if driver.Offer(in, m.message(), a) == nil && (<-a.outcome).Status != driver.Failed {
				break
			}
			if sleep(ctx, 5*time.Second) != nil {
				return
			}
		}
	}
}

func (s *sender) write(ctx context.Context, in driver.Intake) {
	batch := &driver.Batch{InOrder: true}
	admit := func() {
		in.Route(batch)
		_ = in.Admit(ctx, batch) // it refuses no batch that is in order
	}
	defer admit()
	for m := range s.each(ctx) {
		if s.dead.Load() { // a process without power reads nothing
			return
		}
		whole := m.message()
		line := batch.Add(whole.Body())
		line.SetID(whole.ID())
		line.Header, line.Sent = whole.Header, whole.Sent
		line.SetAttribute("line", value.Int(int64(m.number+1)))
		s.ledger.read(m)
		if next := m.number + 1; next == len(s.traffic) || s.traffic[next].at > m.at || s.traffic[next].source != s.spec {
			admit()
		}
	}
}

// A receiver is the driver of a destination.
type receiver struct {
	*process
	spec *destinationSpec
}

func (receiver) Open(*driver.Host) error { return nil }
func (receiver) Close() error            { return nil }

func (r receiver) Keys() settings.Driver {
	return &settings.HTTP{URL: settings.Template{Text: r.spec.Address}}
}

func (r receiver) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	errs := make([]error, 1)
	r.SendBatch(ctx, []*message.Message{m}, errs)
	return nil, errs[0]
}

func (r receiver) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	counter, _ := r.sending.LoadOrStore(r.spec.Name, new(atomic.Int32))
	defer counter.(*atomic.Int32).Add(-1)
	if n := counter.(*atomic.Int32).Add(1); int(n) > r.spec.Concurrency {
		r.t.Errorf("%s has %d sends in flight", r.spec.Name, n)
	}
	r.requests.Add(1)
	err := r.outage(ctx)
	for i, m := range msgs {
		switch flaw := r.ledger.sent(m).flaw; {
		case err != nil:
			errs[i] = err
		case flaw == isRefused:
			errs[i] = driver.StatusError(400)
		case flaw == isThrottled:
			errs[i] = driver.StatusError(429)
		case flaw == breaksServer && !r.spec.Stream:
			errs[i] = driver.StatusError(500)
			r.ledger.brokeServer()
		case !r.dead.Load():
			r.ledger.received(r.spec, m)
		}
	}
}

// outage takes the time of a request, and returns the error that all get just now.
func (r receiver) outage(ctx context.Context) error {
	if err := sleep(ctx, 3*time.Millisecond); err != nil {
		return err
	}
	now := time.Since(r.began)
	if r.spec.DropsBriefly && now < troubled && now%time.Second < 100*time.Millisecond {
		return errors.New("connection reset")
	}
	for _, o := range r.spec.Outages {
		switch {
		case now < o.From || now >= o.Until:
		case o.Status == noConnection:
			return errors.New("connection refused")
		case o.Status == noAnswer:
			<-ctx.Done()
			return ctx.Err()
		default:
			return driver.StatusError(o.Status)
		}
	}
	return nil
}

// A merger is a receiver such as Kafka.
type merger struct{ receiver }

func (merger) KeepsOrder() bool { return true }

// A stream is a receiver such as a file.
type stream struct{ receiver }

func (s stream) Sink() string { return s.spec.Address }
func (stream) BodyOnly() bool { return false }

// A deadLetterQueue keeps letters as a file would.
type deadLetterQueue struct{ *process }

func (deadLetterQueue) Open(*driver.Host) error { return nil }
func (deadLetterQueue) Close() error            { return nil }

func (q deadLetterQueue) Send(_ context.Context, m *message.Message) (*driver.Reply, error) {
	line, err := message.AppendWire(nil, m)
	if err == nil && !q.dead.Load() {
		q.ledger.deadLettered(line, q.stopping.Load())
	}
	return nil, err
}

// A pager takes alerts.
type pager struct{ *process }

func (pager) Open(*driver.Host) error { return nil }
func (pager) Close() error            { return nil }

func (p pager) Send(_ context.Context, m *message.Message) (*driver.Reply, error) {
	_, err := fmt.Fprintln(&p.pages, m.Subject)
	return nil, err
}

func (w *world) alerts() []string { return strings.Fields(w.pages.tail()) }
