package relay

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// copyWait is how long a caller's copy of a message waits for the outcome of the first, before it is refused as busy.
const copyWait = 25 * time.Second

// A routed batch is messages with their deliveries, all still in the memory of their source.
type routed struct {
	messages   []routedMessage
	deliveries []delivery
	// finishing is lent to each message in turn that is over before it needs memory of its own.
	finishing inflight
	streams   []streamWrite // by sink
	refused   *[]driver.Ack
}

type routedMessage struct {
	admission
	message *message.Message
	end     int // the index after its last delivery
	// unreadable, if set, says why its body cannot be decoded.
	unreadable error
}

// Reset makes a routed batch the scratch space of a [driver.Batch].
func (b *routed) Reset() {
	clear(b.messages)
	clear(b.deliveries)
	b.messages, b.deliveries = b.messages[:0], b.deliveries[:0]
}

func routedOf(b *driver.Batch) *routed {
	if b.Routed == nil {
		b.Routed = &routed{refused: &b.Refused}
	}
	return b.Routed.(*routed)
}

// An entryPoint says where an operator's message joins the pipeline. The zero entryPoint is that of a source.
type entryPoint struct {
	// route, if set, is the only one that sees it.
	route string
	// stage, if set, is where in that route a part joins.
	stage *route
	// destination, if set, gets it at once, as if the route had sent it there.
	destination   *destination
	beforeSecrets bool
	// dedupe says that an operator's message is checked like any other.
	dedupe bool
	// resent, if set, is the entry of a message that the journal sends again.
	resent *event.Entry
	// report gets what became of it.
	report func(*report.Message)
}

// Route routes b ahead of its admission, unless dedupe, a key or an observer must see each message first.
func (s *source) Route(b *driver.Batch) {
	if s.dedupe != nil || s.ordersBeforeRoutes(b) || s.relay.isObserved(s.name) {
		return
	}
	out, common := routedOf(b), s.admissionOf(s.relay.Work, b, &entryPoint{})
	for _, m := range b.Messages {
		s.route(out, s.receive(out, &common, m, nil), &entryPoint{})
	}
}

// Admit is the one way into the relay.
func (s *source) Admit(ctx context.Context, b *driver.Batch) error {
	return s.admit(ctx, b, &entryPoint{})
}

func (s *source) admit(ctx context.Context, b *driver.Batch, at *entryPoint) error {
	defer b.Reset()
	out := routedOf(b)
	b.Refused = nil
	if len(out.messages) > 0 { // by Route
		return s.enter(s.relay.Work, out)
	}
	common := s.admissionOf(ctx, b, at)
	if b.InOrder || b.Impatient {
		ctx = s.relay.Work
	}
	for i, m := range b.Messages {
		var ack driver.Ack
		if len(b.Acks) > 0 {
			ack = b.Acks[i]
		}
		next := s.receive(out, &common, m, ack)
		if b.Refusal != nil {
			s.refuse(out, next, b.Refusal)
			continue
		}
		next, err := s.checkRepeat(ctx, out, next, at)
		if err != nil {
			err = errors.Join(s.enter(ctx, out), err)
			b.Refused = append(b.Refused, b.Acks[min(i, len(b.Acks)):]...)
			return err
		}
		if next != nil {
			s.observe(next, at)
			s.route(out, next, at)
		}
	}
	return s.enter(ctx, out)
}

// admissionOf returns what the messages of b have in common.
func (s *source) admissionOf(ctx context.Context, b *driver.Batch, at *entryPoint) admission {
	a := admission{source: s, work: s.relay.Work, impatient: b.Impatient, inOrder: b.InOrder}
	// A caller that waits for a reply from any destination gains nothing from the
	// disk: after a restart nobody would be there to hear it.
	a.onDisk = s.relay.disk != nil && !s.waitsForReply && at.report == nil
	a.accepts = s.settings.Ack == "accepted" && at.report == nil && b.Refusal == nil
	switch {
	case at.report != nil:
		a.patience = reported
		a.work = cmp.Or(driver.LeaseOf(ctx), a.work)
	case s.waitsForReply || s.replier != nil:
		a.patience = noWait
	case len(b.Acks) == 0 || s.polls || a.accepts && !a.onDisk:
		a.patience = onlyCopy
	case b.Impatient:
		a.patience = keptByCaller
	default:
		a.patience = keptBySource
		if lease := driver.LeaseOf(ctx); lease != nil && !a.onDisk {
			a.work = lease
			s.relay.watchLease(lease)
		}
	}
	if b.InOrder && len(b.Messages) > 0 {
		a.order, a.key = segment.ByStream, segment.ByStream.Key(s.name, b.Messages[0].Subject)
	}
	return a
}

// receive appends m to out, with no deliveries yet.
func (s *source) receive(out *routed, common *admission, m *message.Message, ack driver.Ack) *routedMessage {
	var unreadable error
	if decode := s.settings.Decode; decode != nil {
		unreadable = decode(m, common.patience != reported) // what an operator sends is UTF-8 already
	}
	s.stamp(m)
	out.messages = append(out.messages, routedMessage{admission: *common, message: m, end: len(out.deliveries), unreadable: unreadable})
	next := &out.messages[len(out.messages)-1]
	next.ack = ack
	if s.waitsForReply {
		next.caller, _ = ack.(driver.Caller)
	}
	if common.patience != reported {
		s.findKey(&next.admission, m)
	}
	return next
}

// refuse gives a message that must not be routed its dead letter.
func (s *source) refuse(out *routed, next *routedMessage, why *driver.Refusal) {
	s.Reject(why.Reason, false, why.Err)
	next.order = segment.Unordered
	next.key = 0
	next.onDisk = false
	next.forced = true
	next.uncounted = true
	out.deliveries = append(out.deliveries, delivery{route: &route{}, received: next.message, fault: why})
	next.assign(out.deliveries[next.end:])
	next.end++
}

// checkRepeat takes the dedupe key of the last message of out. It returns that
// message, or nil and a shorter out if it is a repeat or cannot be checked.
func (s *source) checkRepeat(ctx context.Context, out *routed, next *routedMessage, at *entryPoint) (*routedMessage, error) {
	if s.dedupe == nil || next.unreadable != nil || at.report != nil && !at.dedupe {
		return next, nil
	}
	last := *next
	out.messages = out.messages[:len(out.messages)-1]
	lease, err := s.dedupe.Claim(ctx, last.message, 0)
	if errors.Is(err, driver.ErrBusy) { // another copy is in flight, and may be in this batch
		wait := time.Duration(math.MaxInt64)
		if last.impatient {
			wait = copyWait
		}
		if err = s.enter(ctx, out); err == nil {
			lease, err = s.dedupe.Claim(ctx, last.message, wait)
		}
	}
	switch {
	case errors.Is(err, ErrRepeat):
		s.dropRepeat(&last, at)
		return nil, nil
	case err != nil && !last.inOrder: // a line has been read, and must go somewhere
		return nil, err
	}
	last.lease, last.end = lease, len(out.deliveries)
	out.messages = append(out.messages, last)
	return &out.messages[len(out.messages)-1], nil
}

func (s *source) dropRepeat(repeat *routedMessage, at *entryPoint) {
	s.acked[driver.Filtered].Add(1)
	if j := s.relay.journal; j != nil {
		j.repeated(repeat.message)
	}
	if repeat.ack != nil {
		repeat.ack.Settle(driver.Outcome{Status: driver.Filtered, Duplicate: true})
	}
	if at.report != nil {
		rep := newReport(repeat.message, nil)
		rep.Status = "duplicate"
		at.report(rep)
	}
}

// route appends the deliveries of the last message of out. If an earlier message
// has its key, its one delivery is to the queue where it waits for that.
func (s *source) route(out *routed, next *routedMessage, at *entryPoint) {
	m, first := next.message, len(out.deliveries)
	switch {
	case at.destination != nil:
		out.deliveries = append(out.deliveries, s.relay.sendDirectly(next, at))
	case at.stage != nil:
		out.deliveries = at.stage.start(next.work, out.deliveries, m, next.observers.reportOn(at.stage))
	case next.unreadable != nil:
		next.order, next.key, next.onDisk, next.accepts = segment.Unordered, 0, false, false
		out.deliveries = append(out.deliveries, delivery{route: &route{}, received: m, fault: &driver.Refusal{Reason: "invalid", Err: next.unreadable}})
	case s.takeKey(&next.admission):
		out.deliveries = s.plan(&next.admission, out.deliveries, m, at.route)
	default:
		out.deliveries = append(out.deliveries, delivery{Item: send.Item{Message: m}, route: &route{}, to: s.waiting})
	}
	next.assign(out.deliveries[first:])
	next.end = len(out.deliveries)
}

// plan appends what the routes make of m, or only the one named. A route that does I/O gets a delivery to its own queue.
func (s *source) plan(a *admission, deliveries []delivery, m *message.Message, only string) []delivery {
	routes, first := s.routes(), len(deliveries)
	for _, i := range s.wanting.For(m) {
		r := routes[i]
		if only != "" && r.name != only {
			continue
		}
		deliveries = r.start(a.work, deliveries, m, a.observers.reportOn(r))
	}
	var absent []*route
	if only != "" { // as in a replay, whose other routes ran long ago
		absent = s.matchingRoutes(m)
	}
	identify(deliveries[first:], absent)
	return deliveries
}

// matchingRoutes returns the routes whose filters may let m through.
func (s *source) matchingRoutes(m *message.Message) []*route {
	if len(s.routes()) < 2 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.routes()), func(r *route) bool { return r.turnsAway(m) })
}

// enter lets the messages of out into the buffer, in order, and leaves out empty.
func (s *source) enter(ctx context.Context, out *routed) (err error) {
	defer out.Reset()
	s.relay.sendAtOnce(out)
	var first, filtered, delivered int
	for i := range out.messages {
		next := &out.messages[i]
		deliveries := out.deliveries[first:next.end]
		first = next.end
		switch {
		case err != nil:
			next.withdraw(err)
		case len(deliveries) == 0 && next.isUnwatched():
			filtered++
		case next.isUnwatched() && allSucceeded(deliveries):
			delivered++
		case allSucceeded(deliveries):
			out.finishing = inflight{admission: next.admission}
			out.finishing.begin(deliveries)
		default:
			if err = s.enterOne(ctx, next, deliveries); err == nil {
				next.awaitBulks(ctx, deliveries)
			}
		}
		if err != nil && next.ack != nil {
			*out.refused = append(*out.refused, next.ack)
		}
	}
	if filtered+delivered > 0 {
		s.received.Add(float64(filtered + delivered))
		s.acked[driver.Filtered].Add(float64(filtered))
		s.acked[driver.Delivered].Add(float64(delivered))
	}
	return err
}

// isUnwatched reports whether nothing but the counters needs to hear that the message has succeeded.
func (a *admission) isUnwatched() bool {
	return a.ack == nil && a.lease == nil && a.observers == nil && !a.hasKey && !a.uncounted && !a.source.keepsHistory
}

func allSucceeded(deliveries []delivery) bool {
	for i := range deliveries {
		if d := &deliveries[i]; !d.over || !d.Hop.Outcome.Succeeded() {
			return false
		}
	}
	return true
}

// enterOne gives a message memory of its own and room in the buffer, and starts its deliveries.
func (s *source) enterOne(ctx context.Context, next *routedMessage, deliveries []delivery) error {
	f := &inflight{admission: next.admission, id: next.message.ID()}
	deliveries = append(f.first[:0], deliveries...)
	f.size = s.relay.adopt(deliveries)
	if err := s.relay.buffer.admit(ctx, f, deliveries); err != nil {
		next.withdraw(err)
		for i := range deliveries {
			deliveries[i].leaveLane()
		}
		return err
	}
	f.begin(deliveries)
	return nil
}

// withdraw undoes the admission of a message that is refused.
func (a *admission) withdraw(why error) {
	if a.lease != nil {
		a.lease.End(false)
	}
	a.source.dropKey(a)
	a.observers.refused(why)
}
