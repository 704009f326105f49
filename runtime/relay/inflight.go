package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
)

var acceptance = driver.Outcome{Status: driver.Delivered, Accepted: true}

// An admission is the terms on which a message comes in.
type admission struct {
	source *source
	// work ends when nobody wants the message delivered any more.
	work      context.Context
	ack       driver.Ack    // nil if the sender cannot be told, or has been
	caller    driver.Caller // the same ack, if its sender waits for what any destination says
	lease     Lease         // on its dedupe key, if it has one
	observers *observers    // nil for most messages

	key      uint64
	order    segment.Order
	patience patience

	hasKey, inLine bool // it has taken its key from its source, or waits for that
	impatient      bool // it is refused if the buffer has no room
	inOrder        bool // it has been read, and waits for room until the relay gives up
	forced         bool // it needs no room
	onDisk         bool // its deliveries are stored before they start
	accepts        bool // its sender is told as soon as it is in the buffer
	uncounted      bool // it is no newly received message
	recovered      bool // it was counted as finished when it went to disk
}

// assign puts newly planned deliveries on the terms of their message.
func (a *admission) assign(deliveries []delivery) {
	for i := range deliveries {
		d := &deliveries[i]
		if d.isShadow {
			d.work = a.source.relay.Work
			continue
		}
		d.work, d.patience, d.rank = a.work, a.patience, d.route.index<<16|i
		d.awaited = d.awaited || d.required() || d.destination() == a.source.replier
		if a.order != segment.Unordered {
			a.orderDelivery(d)
		}
	}
}

// An inflight is a message that has been admitted, and has deliveries that are not over.
type inflight struct {
	admission
	id      string
	size    int64
	counted bool // in the buffer
	// isBacklog says that it only holds a key for a stored delivery, which its queue counts.
	isBacklog bool
	first     [1]delivery // the memory of an only delivery
	safety    handover    // until it is on disk
	runOf     *inflight   // the bulk's message, if this is a run of its parts

	mu sync.Mutex
	// Each counts deliveries, and one more until all have been started.
	awaited, keyHolders, running int

	status     driver.Status
	held       bool      // a delivery waits on disk
	deadLetter *delivery // the first, by rank
	failure    driver.Outcome
	reply      *driver.Reply
	ended      []*delivery // kept only for those who will ask
	returned   returnedParts
	outcome    driver.Outcome
}

// begin starts the deliveries of a message that has room in the buffer, or needs none.
func (f *inflight) begin(deliveries []delivery) {
	s, r := f.source, f.source.relay
	if !f.uncounted {
		s.received.Add(1)
	}
	f.observers.admitted(deliveries)
	f.awaited, f.keyHolders, f.running, f.status = 1, 1, 1, driver.Filtered
	f.add(deliveries)
	switch {
	case f.onDisk && f.counted:
		f.safety.message = f
		r.store(f, deliveries, &f.safety)
	case f.accepts:
		f.tell(acceptance)
		fallthrough
	default:
		r.enqueue(deliveries)
	}
	f.end(nil)
}

// add counts deliveries in, before any of them starts.
func (f *inflight) add(deliveries []delivery) {
	if len(deliveries) == 0 {
		return
	}
	f.source.relay.active.Add(int64(len(deliveries)))
	if j := f.source.relay.journal; j != nil {
		j.begin(f, deliveries)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range deliveries {
		d := &deliveries[i]
		if !d.required() {
			f.status = max(f.status, driver.Delivered)
		}
		if d.isShadow {
			continue
		}
		d.parent = f
		f.running++
		f.awaited += count(d.awaited)
		f.keyHolders += count(d.holdsKey)
	}
}

func count(it bool) int {
	if it {
		return 1
	}
	return 0
}

// end counts out a delivery that is finished, or with nil, the goroutine that started them.
func (f *inflight) end(d *delivery) {
	awaited, holdsKey := true, true
	f.mu.Lock()
	if d != nil {
		awaited, holdsKey = d.awaited, d.holdsKey
		f.note(d)
	}
	f.awaited -= count(awaited)
	f.keyHolders -= count(holdsKey)
	f.running--
	settles := awaited && f.awaited == 0
	freesKey := holdsKey && f.keyHolders == 0 && f.hasKey
	last := f.running == 0
	if settles {
		f.outcome = f.sumUp()
	}
	outcome, ended := f.outcome, f.ended
	f.mu.Unlock()

	if settles {
		f.settle(outcome, ended)
	}
	if freesKey {
		f.source.waiting.passKey(f.key, outcome.Status == driver.Failed && f.patience == keptBySource)
	}
	if last {
		f.observers.finished(ended, outcome)
	}
	if f.counted {
		f.source.relay.buffer.release(f, d, last)
	}
}

// keepsEnded reports whether somebody will ask about the deliveries once they are over.
func (f *inflight) keepsEnded() bool {
	return f.caller != nil || f.observers != nil || f.source.keepsHistory
}

// note adds d to the outcome. The caller holds the lock.
func (f *inflight) note(d *delivery) {
	routedWell := d.isRouting() && d.Hop.Outcome == send.OK
	if !routedWell && f.keepsEnded() {
		f.ended = append(f.ended, d)
	}
	if d.Hop.Outcome == send.OK && d.Reply != nil && d.destination() == f.source.replier {
		f.reply = d.Reply
	}
	switch {
	case routedWell || !d.required():
	case !d.failed():
		f.status = max(f.status, driver.Delivered)
		f.held = f.held || d.Hop.Outcome == send.Held
	case d.letterError != nil:
		f.failure = driver.Outcome{Status: driver.Failed, Err: fmt.Errorf("%w; no dead letter was stored: %w", d.cause(), d.letterError)}
	case !d.hasLetter:
		f.failure = d.interruption()
	case f.deadLetter == nil || d.rank < f.deadLetter.rank:
		f.deadLetter = d
	}
}

// sumUp returns the outcome once the awaited deliveries are over. The caller holds the lock.
func (f *inflight) sumUp() driver.Outcome {
	switch d := f.deadLetter; {
	case f.failure.Status == driver.Failed:
		return f.failure
	case d != nil:
		return driver.Outcome{Status: driver.DeadLettered, Err: d.cause(), Invalid: d.reason() == "schema" && !d.route.hasParts, Reply: f.reply}
	}
	return driver.Outcome{Status: f.status, Accepted: f.held, Reply: f.reply}
}

// settle tells the caller, the history, the metrics and the sender what became of the message.
func (f *inflight) settle(o driver.Outcome, ended []*delivery) {
	s := f.source
	recordHistory(ended, o.Status == driver.Failed)
	if f.caller != nil && (o.Status != driver.Failed || f.failure.Err != errShutdown) { //nolint:errorlint // interruption gives this very error
		for _, d := range inRank(ended) {
			if d.required() {
				f.caller.Hear(d.result())
			}
		}
	}
	if !f.recovered {
		s.acked[o.Status].Add(1)
	}
	o.Err = s.relay.Masker.MaskError(o.Err)
	if f.accepts && o.Status != driver.Failed {
		o = acceptance
	}
	if heard := f.tell(o); o.Status == driver.Failed {
		s.reportFailure(f.id, o, heard)
	}
}

// tell gives the sender its one answer, and reports whether that is there to hear it.
// The dedupe key is settled first, so that the sender's next message finds it as it should be.
func (f *inflight) tell(o driver.Outcome) (heard bool) {
	f.mu.Lock()
	ack, lease := f.ack, f.lease
	f.ack, f.lease = nil, nil
	f.mu.Unlock()
	if lease == nil {
		return ack != nil && ack.Settle(o)
	}
	keep, s := f.keepsDedupeKey(o), f.source
	if !s.dedupe.IsRemote() {
		lease.End(keep)
		return ack != nil && ack.Settle(o)
	}
	// This goroutine may be the disk buffer's, or have a batch to finish.
	s.relay.active.Add(1)
	host.Go(func() {
		defer s.relay.active.Add(-1)
		lease.End(keep)
		if ack != nil {
			ack.Settle(o)
		}
	})
	return ack != nil && !s.polls
}

// keepsDedupeKey reports whether the sender takes o for a success. After any other
// answer it may send the message again, or a corrected one, and that must pass.
func (a *admission) keepsDedupeKey(o driver.Outcome) bool {
	switch {
	case o.Status == driver.Failed:
		return false
	case a.source.polls: // it hears nothing, and would bring a bad item at every poll
		return true
	case o.Reply != nil && o.Reply.Status >= 300:
		return false
	}
	return o.Status != driver.DeadLettered || !o.Invalid && a.patience != noWait
}

// isSafe tells the sender that the message would now survive a crash.
func (f *inflight) isSafe() {
	if f.accepts {
		f.tell(acceptance)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if ack, ok := f.ack.(driver.StoredAck); ok {
		ack.Stored()
	}
}

func inRank(deliveries []*delivery) []*delivery {
	return slices.SortedFunc(slices.Values(deliveries), func(a, b *delivery) int { return cmp.Compare(a.rank, b.rank) })
}

// recordHistory tells the history of each route what became of its deliveries.
// A message that comes again is recorded then, unless a receiver has corrected it.
func recordHistory(ended []*delivery, comesAgain bool) {
	for _, first := range ended {
		if first.records == nil {
			continue
		}
		var summaries []decision.Delivery
		for _, d := range inRank(ended) {
			if d.decision == first.decision && d.destination() != nil {
				summaries = append(summaries, d.summary())
			}
		}
		if comesAgain && !slices.ContainsFunc(summaries, func(s decision.Delivery) bool { return s.Reroute != nil }) {
			continue
		}
		for _, record := range first.records {
			record(summaries)
		}
	}
}

// summary returns what history keeps of a delivery that is over.
func (d *delivery) summary() decision.Delivery {
	s := decision.Delivery{Destination: d.destinationName(), Filtered: d.Hop.Outcome == send.Filtered, Held: d.Hop.Outcome == send.Held}
	reroute := func(names string) {
		if s.Reroute == nil && names != "" {
			s.Reroute = strings.FieldsFunc(names, func(r rune) bool { return r == ',' || r == ' ' })
		}
	}
	for _, hop := range d.Hops() {
		if refusal, ok := errors.AsType[*driver.Error](hop.Err); ok {
			reroute(refusal.Reroute)
		}
	}
	if d.failed() {
		s.DeadLettered = d.required() && d.hasLetter && d.letterError == nil
		return s
	}
	s.ServedBy = d.Hop.Destination
	if d.Reply != nil {
		reroute(d.Reply.Header.Get(driver.RerouteHeader))
	}
	return s
}

// result returns what a waiting caller hears of a delivery that is over.
func (d *delivery) result() driver.Result {
	switch {
	case !d.failed():
		return driver.Result{Destination: d.destinationName(), Reply: d.Reply}
	case d.Hop.Outcome == send.TransformError:
		return driver.Result{Destination: d.destinationName(), Reason: "transform", Err: d.cause()}
	}
	return driver.Result{Destination: d.destinationName(), Reason: d.reason(), Err: d.cause()}
}
