package relay

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
)

// A round is deliveries that leave a queue together.
type round struct {
	send.Round
	deliveries []*delivery
	verdicts   []send.Verdict
	bytes      int64 // read from disk, or let go by the queue's cache
}

var rounds = sync.Pool{New: func() any { return new(round) }}

// nextRoundAt returns when a round can start, as far as time decides that.
func (q *queue) nextRoundAt(t int64) int64 {
	if q.outage.active {
		return q.nextProbeAt()
	}
	if q.saturated || q.rounds >= q.maxRounds || q.disk.sendingBytes >= maxSendingBytes {
		return never
	}
	at := q.batchDueAt()
	// With a deadline, the round itself decides whether a token comes in time.
	if s := q.sender; at <= t && s != nil && s.Limiter != nil && s.Deadline() == 0 && s.CanAttempt() {
		at = t + int64(s.Limiter.Delay())
	}
	return at
}

// work starts rounds and finishes deliveries for as long as there are any.
// Before each round it has another goroutine take over, if there is more to do.
func (q *queue) work() {
	r := rounds.Get().(*round)
	defer rounds.Put(r)
	q.mu.Lock()
	q.starting = false
	for {
		t := now()
		leaving := q.leaving.pop()
		started := leaving == nil && q.startRound(r, t)
		if leaving == nil {
			q.advance(t)
		}
		q.mu.Unlock()
		switch {
		case leaving != nil:
			q.relay.finish(leaving)
		case started:
			q.runRound(r)
		default:
			return
		}
		q.mu.Lock()
	}
}

func (q *queue) startRound(r *round, t int64) bool {
	q.followOutage(t)
	q.fillBatch(t)
	if q.nextRoundAt(t) > t {
		return false
	}
	if q.outage.active {
		q.takeProbe(r)
	} else if q.sender == nil || q.sender.Reserve(&r.Round, q.kickLater) {
		r.deliveries = q.closeBatch(r.deliveries)
	} else {
		q.saturated = true
		return false
	}
	q.rounds++
	for _, d := range r.deliveries {
		if d.position.IsSet() {
			q.uncache(d)
			r.bytes += d.size
		}
	}
	q.disk.sendingBytes += r.bytes
	return true
}

// runRound sends r, and then finishes each of its deliveries or puts it back.
func (q *queue) runRound(r *round) {
	for _, d := range r.deliveries {
		if q.prepare(d) {
			r.Items = append(r.Items, &d.Item)
		}
	}
	cutShort := false
	switch first := r.deliveries[0]; {
	case len(r.Items) == 0:
		r.Release()
	case q.sender == nil:
		q.endRound(r, nil)
		q.handle(first)
		r.reset()
		return
	default:
		cutShort = q.send(r)
		if first.isBulk() {
			first.route.splitter.feed(first)
		}
	}
	for _, d := range r.deliveries {
		r.verdicts = append(r.verdicts, q.judge(d, cutShort))
	}
	q.endRound(r, r.verdicts)
	for i, d := range r.deliveries {
		switch {
		case r.verdicts[i] != send.Over:
		case d.isRouting() && !d.interrupted() && d.routed != nil:
			identify(d.routed, q.relay.sourceOf(d).matchingRoutes(d.Message))
			q.relay.handOn(d, d.routed)
		default:
			q.relay.finish(d)
		}
	}
	r.reset()
}

func (r *round) reset() {
	r.Reset()
	clear(r.deliveries)
	r.deliveries, r.verdicts, r.bytes = r.deliveries[:0], r.verdicts[:0], 0
}

// send reports whether the round was cut short by the context of only some of its deliveries.
func (q *queue) send(r *round) (cutShort bool) {
	first := r.deliveries[0]
	if sizes := q.batching.sizes; sizes != nil {
		sizes.Observe(float64(len(r.Items)))
	} else if first.expires != 0 && !q.disk.explicitHold {
		r.Deadline = time.Unix(0, first.expires)
	}
	ctx := first.work
	switch {
	case q.routes:
		ctx = context.WithValue(ctx, routingKey{}, first)
	case len(r.deliveries) > 1:
		shared, release := sharedContext(r.deliveries)
		defer release()
		q.sender.Deliver(shared, &r.Round)
		return shared.Err() != nil
	case first.parent != nil && first.parent.caller != nil && first.required():
		ctx = first.parent.caller.Attend(ctx, q.name)
	}
	q.sender.Deliver(ctx, &r.Round)
	return false
}

// sharedContext returns one that ends with that of any delivery, as when a source loses a partition.
func sharedContext(deliveries []*delivery) (_ context.Context, release func()) {
	first := deliveries[0].work
	if !slices.ContainsFunc(deliveries, func(d *delivery) bool { return d.work != first && d.work.Done() != first.Done() }) {
		return first, func() {}
	}
	ctx, cancel := context.WithCancel(first)
	stops := map[<-chan struct{}]func() bool{}
	for _, d := range deliveries {
		if d.work.Err() != nil { // a watch would act only after the send had begun
			cancel()
		} else if stops[d.work.Done()] == nil {
			stops[d.work.Done()] = context.AfterFunc(d.work, cancel)
		}
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// judge says whether d, whose round is over, needs another.
func (q *queue) judge(d *delivery, cutShort bool) send.Verdict {
	switch {
	case d.Hop.Outcome.Succeeded() || q.sender == nil || errors.Is(d.Hop.Err, errPart):
		return send.Over
	case d.Hop.Outcome == send.Cancelled && cutShort && d.work.Err() == nil:
		return send.Again
	case !d.required() || d.letterOf != nil:
		return send.Over
	case d.Hop.Outcome == send.Deadline && q.batching.merges() && d.expires > now(): // it was that of an older one
		return send.Again
	case d.Message == nil && d.MayPassLater() && q.sender.Waits: // a step of its route has failed, and not the destination
		d.retries++
		return send.Again
	case d.Message == nil:
		return send.Over
	}
	if q.lane != nil && isGone(d.Hop) {
		q.lane.set.pauseGone(q.lane)
		if d.patience > keptByCaller {
			return send.Again
		}
		d.Hop.Outcome = send.Waiting
		return send.Over
	}
	verdict := q.sender.Review(&d.Item, d.Ordered && q.isAlone())
	held := q.disk.explicitHold && d.position.IsSet()
	switch {
	case held && d.Hop.Outcome == send.Deadline: // which ends only one of its rounds
		return max(verdict, send.Again)
	case verdict == send.Over || !q.sender.Waits || d.patience == noWait || d.Hop.Outcome == send.Deadline:
		return send.Over
	// A caller's message gets its fresh round at once, so that a bad one is told from an outage.
	case d.patience == reported, d.patience == keptByCaller && (verdict == send.Wait || d.Excused()):
		d.Hop.Outcome = send.Waiting
		return send.Over
	}
	return verdict
}

// isAlone reports whether the one round in flight has all that could be tried.
func (q *queue) isAlone() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.rounds == 1 && q.ready.length+q.outage.tried.length+len(q.later)+len(q.batching.open) == 0
}

// endRound puts back the deliveries of r that need another.
func (q *queue) endRound(r *round, verdicts []send.Verdict) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := now()
	q.rounds--
	q.disk.sendingBytes -= r.bytes
	var again []*delivery
	waits := false
	for i, verdict := range verdicts {
		if verdict != send.Over {
			again = append(again, r.deliveries[i])
		}
		waits = waits || verdict == send.Wait
	}
	q.noteRound(r, waits, t)
	if q.lane != nil {
		q.lane.noteRound(r, t)
	}
	if again != nil {
		q.putBack(again, waits, t)
	}
	if again != nil || q.maxRounds == 1 && q.sender != nil || q.lane != nil {
		q.advance(t)
	}
}

// putBack takes deliveries that failed together. They wait for the end of an outage, or else for a pause.
func (q *queue) putBack(deliveries []*delivery, inOutage bool, t int64) {
	last := deliveries[len(deliveries)-1]
	due := t + int64(q.sender.Pause(max(last.Standing.Rounds(), last.retries), last.Hop.Err))
	for _, d := range deliveries {
		if d.position.IsSet() {
			q.keepFailed(d, t)
		}
	}
	for _, d := range q.lineUp(deliveries) {
		switch {
		case q.isTooOld(d, t):
			q.leaving.push(d)
		case !inOutage || !q.outage.active:
			d.due, d.pausing = due, true
			q.schedule(d, t)
		case !q.evicts(d, t):
			q.outage.tried.push(d)
			q.planSweep(d, t)
		}
	}
}

// sendAtOnce sends, on this goroutine, the lines of out that are for a stream
// whose queue is empty. Their messages stay in the memory of their source.
func (r *relay) sendAtOnce(out *routed) {
	if len(out.messages) == 0 || !out.messages[0].inOrder || out.messages[0].onDisk {
		return
	}
	for i := range out.deliveries {
		d := &out.deliveries[i]
		if d.bulk != nil { // no later line may overtake its parts
			break
		}
		if !d.writesStream() {
			continue
		}
		sink := d.to.destination.sink
		for len(out.streams) <= sink {
			out.streams = append(out.streams, streamWrite{})
		}
		w := &out.streams[sink]
		if w.to != d.to {
			w.flush()
			w.to = d.to
		}
		w.deliveries, w.Items = append(w.deliveries, d), append(w.Items, &d.Item)
	}
	for i := range out.streams {
		out.streams[i].flush()
		out.streams[i].stuck = false
	}
}

// A streamWrite is consecutive deliveries to one stream.
type streamWrite struct {
	send.Round
	to         *queue
	deliveries []*delivery
	// stuck says that earlier lines have been left to the queue, and none may overtake them.
	stuck bool
}

func (w *streamWrite) flush() {
	if len(w.deliveries) == 0 {
		return
	}
	w.stuck = w.stuck || w.to.destination.isStreamBusy()
	if !w.stuck {
		w.to.sender.Deliver(w.deliveries[0].work, &w.Round)
		for _, d := range w.deliveries {
			d.over = d.Hop.Outcome.Succeeded() || w.to.judge(d, false) == send.Over
			w.stuck = w.stuck || !d.over
		}
	}
	w.Items, w.deliveries = w.Items[:0], w.deliveries[:0]
}
