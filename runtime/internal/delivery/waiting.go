package delivery

import (
	"cmp"
	"container/list"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/workers"
)

// Patience says what an item does when its destination waits out an outage. A
// parcel has the greatest of its items'.
type Patience uint8

const (
	// NoWait fails as if the destination did not wait.
	NoWait Patience = iota
	// Reported ends as [Waiting], for a command that tells what would happen.
	Reported
	// Withdrawn ends as [Waiting] after at most one probe, for a caller who can send it again.
	Withdrawn
	// KeptBySource waits until the relay is told to stop, since its source still has it.
	KeptBySource
	// OnlyCopy waits for as long as the relay runs.
	OnlyCopy
)

// A waiter is a parcel that a round has not finished.
type waiter struct {
	ctx     context.Context
	parcel  *Parcel
	done    func()
	since   time.Time
	tried   bool
	unwatch func()

	queue *list.List // nil during a round
	place *list.Element
	pause *time.Timer
}

// A waitQueue keeps parcels in memory through an outage, and probes with one at a time.
type waitQueue struct {
	to *Destination

	mu      sync.Mutex
	all     map[*waiter]struct{}
	callers list.List // wait only for the probe that is under way
	untried list.List // go first, so that a bad message delays no other for long
	tried   list.List // take turns
	paused  list.List // have failed while others succeed

	probing   bool
	failures  int // of probes, in a row
	nextProbe *time.Timer
	abandoned atomic.Bool // some have gone back to their source, and none may overtake those
}

// run delivers p, and then calls done, perhaps much later and on another goroutine.
func (d *Destination) run(ctx context.Context, p *Parcel, done func()) {
	if !d.mustQueue(p) {
		d.Deliver(ctx, p)
		if !d.review(p) {
			done()
			return
		}
	}
	p.releaseSlot()
	d.waiting.add(ctx, p, done)
}

// DeliverPatiently is [Destination.Deliver] that waits out an outage, as far as p's items have the patience.
func (d *Destination) DeliverPatiently(ctx context.Context, p *Parcel) {
	p.open = p.open[:0]
	if !d.mustQueue(p) {
		d.Deliver(ctx, p)
		if !d.review(p) {
			return
		}
	}
	over := make(chan struct{})
	d.waiting.add(ctx, p, func() { close(over) })
	<-over
}

func (p *Parcel) patience() (most Patience) {
	for _, it := range p.Items {
		most = max(most, it.Patience)
	}
	return most
}

// mustQueue reports whether p must not be tried now.
func (d *Destination) mustQueue(p *Parcel) bool {
	if !d.Waits || !d.InOutage() && !d.waiting.abandoned.Load() {
		return false
	}
	patience := p.patience()
	return patience >= Withdrawn && (d.InOutage() || patience <= KeptBySource)
}

// review reports whether p, whose round is over, has items that need another.
func (d *Destination) review(p *Parcel) (unfinished bool) {
	if len(p.open) == 0 || !d.Required || p.Items[0].Held {
		return false
	}
	patience, blocking := p.patience(), p.Items[0].Ordered && d.waiting.length() <= 1
	p.verdict = Over
	p.open = slices.DeleteFunc(p.open, func(it *Item) bool {
		verdict := d.Review(it, blocking)
		if verdict == Over || !d.Waits || patience == NoWait || it.Hop.Outcome == Deadline {
			return true
		}
		// A caller's message gets its fresh round at once, so that a bad one is told from an outage.
		if patience == Reported || patience == Withdrawn && (verdict == Wait || it.Standing.afresh || it.excused()) {
			it.Hop.Outcome = Waiting
			return true
		}
		p.verdict = max(p.verdict, verdict)
		return false
	})
	return len(p.open) > 0
}

// add takes a parcel that has had no round, or one whose open items need another.
func (q *waitQueue) add(ctx context.Context, p *Parcel, done func()) {
	own := &Parcel{Items: slices.Clone(p.Items), due: cmp.Or(p.due, q.to.due()), arrival: p.arrival, pack: p.pack, verdict: Wait}
	w := &waiter{ctx: ctx, parcel: own, done: done, since: time.Now(), tried: len(p.open) > 0}
	if w.tried {
		own.Items, own.verdict = slices.Clone(p.open), p.verdict
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.all == nil {
		q.all = map[*waiter]struct{}{}
		context.AfterFunc(q.to.host.Stopping, q.stop)
	}
	q.all[w] = struct{}{}
	q.watch(w)
	q.park(w)
}

// watch ends w's wait with its context or its deadline.
func (q *waitQueue) watch(w *waiter) {
	cancel := func() {}
	if !w.parcel.due.IsZero() {
		w.ctx, cancel = context.WithDeadlineCause(w.ctx, w.parcel.due, errDeadline)
	}
	stop := context.AfterFunc(w.ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if w.queue != nil { // otherwise its round notices
			interrupt(w.ctx, q.blank(w))
			q.finish(w)
		}
	})
	w.unwatch = func() {
		stop()
		cancel()
	}
}

// The methods below that take a waiter need the lock.

// park decides what is next for a waiter that is in no round.
func (q *waitQueue) park(w *waiter) {
	patience := w.parcel.patience()
	switch {
	case w.ctx.Err() != nil:
		interrupt(w.ctx, q.blank(w))
		q.finish(w)
	case patience <= KeptBySource && q.to.host.Stopping.Err() != nil:
		q.giveBack(w)
	case w.parcel.verdict == Again:
		q.enter(w, &q.paused)
		w.pause = time.AfterFunc(q.to.Pause(w.parcel.Items[0]), func() { q.resume(w) })
	case !q.to.InOutage():
		q.start(w)
	case patience == Withdrawn && !q.probing:
		q.probe(w)
	case patience == Withdrawn:
		q.enter(w, &q.callers)
	case !w.tried && !q.probing && q.untried.Len() == 0 && q.tried.Len() == 1:
		q.probe(w) // the one that waits may be all that is wrong
	case w.tried:
		q.enter(w, &q.tried)
		q.scheduleProbe(w.parcel.Items[0])
	default:
		q.enter(w, &q.untried)
		q.scheduleProbe(nil)
	}
}

// blank returns w's items, each with a hop to record its end in.
func (q *waitQueue) blank(w *waiter) []*Item {
	for _, it := range w.parcel.Items {
		it.Hop.Destination = cmp.Or(it.Hop.Destination, q.to.Name)
	}
	return w.parcel.Items
}

func (q *waitQueue) enter(w *waiter, queue *list.List) { w.queue, w.place = queue, queue.PushBack(w) }

func (q *waitQueue) leave(w *waiter) {
	if w.queue != nil {
		w.queue.Remove(w.place)
		w.queue, w.place = nil, nil
	}
	if w.pause != nil {
		w.pause.Stop()
		w.pause = nil
	}
}

func (q *waitQueue) finish(w *waiter) {
	q.leave(w)
	delete(q.all, w)
	w.unwatch()
	workers.Go(w.done)
}

func (q *waitQueue) giveBack(w *waiter) {
	q.abandoned.Store(true)
	refuse(q.blank(w), Cancelled, errCancelled)
	q.finish(w)
}

// start gives w a full round once a slot is free, unless another outage has begun by then.
func (q *waitQueue) start(w *waiter) {
	q.leave(w)
	q.to.slots.run(func() {
		w.parcel.slot = q.to.slots
		if !q.to.mustQueue(w.parcel) {
			q.round(w)
			return
		}
		w.parcel.releaseSlot()
		q.mu.Lock()
		defer q.mu.Unlock()
		w.parcel.verdict = Wait
		q.park(w)
	})
}

func (q *waitQueue) probe(w *waiter) {
	q.leave(w)
	q.cancelProbe()
	q.probing, w.parcel.Probe = true, true
	workers.Go(func() { q.round(w) })
}

// round takes the lock only when the round is over.
func (q *waitQueue) round(w *waiter) {
	p, first := w.parcel, w.parcel.Items[0]
	q.to.Deliver(w.ctx, p)
	unfinished := q.to.review(p)
	q.mu.Lock()
	defer q.mu.Unlock()
	if p.Probe {
		p.Probe = false
		q.probed(first)
	}
	if unfinished {
		p.Items, w.tried = slices.Clone(p.open), true
		q.park(w)
	} else {
		q.finish(w)
	}
}

// probed follows a probe with it. If that has ended the outage, nothing is left to do.
func (q *waitQueue) probed(it *Item) {
	q.probing = false
	if !q.to.InOutage() {
		return
	}
	if !it.MayPassLater() { // it showed nothing, as when a filter dropped it
		q.probeNext()
		return
	}
	q.failures++
	for q.callers.Len() > 0 {
		w := q.callers.Front().Value.(*waiter)
		for _, other := range w.parcel.Items {
			other.Hop = Hop{Destination: q.to.Name, Outcome: Waiting, Err: it.Hop.Err}
		}
		q.finish(w)
	}
	q.scheduleProbe(it)
}

// scheduleProbe sets the time of the next probe, unless it is set. failed, if not nil, had the last failure.
func (q *waitQueue) scheduleProbe(failed *Item) {
	if q.probing || q.nextProbe != nil || q.untried.Len()+q.tried.Len() == 0 {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(q.to.backoff(cmp.Or(failed, new(Item)), q.failures+1), func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.nextProbe == timer {
			q.nextProbe = nil
			q.probeNext()
		}
	})
	q.nextProbe = timer
}

func (q *waitQueue) probeNext() {
	if next := cmp.Or(q.callers.Front(), q.untried.Front(), q.tried.Front()); next != nil {
		q.probe(next.Value.(*waiter))
	}
}

func (q *waitQueue) cancelProbe() {
	if q.nextProbe != nil {
		q.nextProbe.Stop()
		q.nextProbe = nil
	}
}

// The methods below take the lock.

func (q *waitQueue) resume(w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if w.queue == &q.paused {
		q.start(w)
	}
}

// release starts all that waited for the end of the outage, in the order that they came.
func (q *waitQueue) release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.cancelProbe()
	q.failures = 0
	for _, w := range q.inOrder() {
		if w.queue != nil && w.queue != &q.paused {
			q.start(w)
		}
	}
}

func (q *waitQueue) inOrder() []*waiter {
	return slices.SortedFunc(maps.Keys(q.all), func(a, b *waiter) int { return cmp.Compare(a.parcel.arrival, b.parcel.arrival) })
}

// stop gives back what a source still has, so that a relay in an outage stops at once.
func (q *waitQueue) stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range q.inOrder() {
		if w.queue != nil && w.parcel.patience() <= KeptBySource {
			q.giveBack(w)
		}
	}
}

func (q *waitQueue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.all)
}

// oldest returns the age in seconds of the delivery that has waited longest, in memory or on disk.
func (q *waitQueue) oldest() float64 {
	since := time.Now()
	if q.to.HeldSince != nil {
		since = cmp.Or(q.to.HeldSince(), since)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for w := range q.all {
		if w.since.Before(since) {
			since = w.since
		}
	}
	return time.Since(since).Truncate(time.Millisecond).Seconds()
}
