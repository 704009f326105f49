package relay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
)

const (
	// maxProbePause is the longest that a destination goes unprobed, whatever its retry says.
	maxProbePause = 20 * time.Second
	// sweepGap is the least time between two searches for deliveries that have expired.
	sweepGap = int64(20 * time.Millisecond)
)

// outageState is what a queue adds while its destination is down. It then sends
// one delivery at a time. Those in ready go first, so that a bad message delays no other for long.
type outageState struct {
	active    bool
	paused    bool // it is active, whatever the destination does, and has no probes
	impatient fifo // do not wait for the time of the next probe
	tried     fifo // take turns

	probe       *delivery // under way
	failures    int       // of probes, in a row
	probeAt     int64
	lastFailure send.Hop
	sweepAt     int64
}

// awaitProbe places a delivery that has become ready in an outage.
func (q *queue) awaitProbe(d *delivery, t int64) {
	o := &q.outage
	switch {
	case d.patience <= keptByCaller && o.paused:
		d.Hop = send.Hop{Destination: q.name, Outcome: send.Waiting, Err: send.ErrPaused}
		q.leaving.push(d)
		return
	case d.patience <= keptByCaller:
		o.impatient.push(d)
		return
	}
	if q.ready.length == 0 && o.tried.length <= 1 && o.probe == nil { // one that waits may be all that is wrong
		o.probeAt = t
	}
	q.ready.push(d)
	q.planSweep(d, t)
}

func (q *queue) nextProbeAt() int64 {
	switch o := &q.outage; {
	case o.paused:
		return never
	case o.impatient.length > 0 && (o.probe == nil || o.impatient.head.patience < keptByCaller):
		return 0
	case o.probe != nil || q.ready.length+o.tried.length == 0:
		return never
	default:
		return o.probeAt
	}
}

// takeProbe gives r its one delivery. One that never waits gets an ordinary round.
func (q *queue) takeProbe(r *round) {
	o := &q.outage
	d := o.impatient.pop()
	if d == nil {
		d = q.ready.pop()
	}
	if d == nil {
		d = o.tried.pop()
	}
	r.deliveries = append(r.deliveries, d)
	if d.patience >= keptByCaller {
		r.Probe, o.probe = true, d
	}
}

// noteRound follows a round. With waits, it has left deliveries to wait out an outage.
func (q *queue) noteRound(r *round, waits bool, t int64) {
	o := &q.outage
	if r.Probe {
		o.probe = nil
	}
	i := slices.IndexFunc(r.deliveries, func(d *delivery) bool {
		return d.patience >= keptByCaller && (d.Hop.Outcome == send.Waiting || waits && d.MayPassLater())
	})
	if i < 0 || !q.sender.InOutage() { // a probe may show nothing, as when a filter drops it
		return
	}
	o.lastFailure = r.deliveries[i].Hop
	if o.active && !r.Probe {
		return
	}
	if !o.active {
		q.beginOutage(t)
	}
	q.holdAll()
	o.failures++
	o.probeAt = t + int64(min(q.sender.Pause(o.failures, o.lastFailure.Err), maxProbePause))
	o.impatient.removeIf(func(d *delivery) bool {
		if d.patience == keptByCaller {
			d.Hop = send.Hop{Destination: q.name, Outcome: send.Waiting, Err: o.lastFailure.Err}
			q.leaving.push(d)
		}
		return d.patience == keptByCaller
	})
	q.advance(t)
}

func (q *queue) beginOutage(t int64) {
	q.reopenBatch()
	q.outage.active, q.outage.failures = true, 0
	q.ready.removeIf(func(d *delivery) bool {
		if d.patience <= keptByCaller {
			q.outage.impatient.push(d)
		}
		return d.patience <= keptByCaller
	})
	q.outage.sweepAt = t
}

// followPause begins or ends a pause, as the sender says.
func (q *queue) followPause(t int64) {
	o := &q.outage
	if o.paused == (q.sender != nil && q.sender.Paused.Load()) {
		return
	}
	if o.paused = !o.paused; !o.paused {
		o.probeAt, o.sweepAt = t, t
		q.liftDeadlines()
		return
	}
	if !o.active {
		q.beginOutage(t)
	}
	for o.impatient.length > 0 {
		q.awaitProbe(o.impatient.pop(), t)
	}
	q.holdAll()
}

// liftDeadlines is for the end of a pause, whose time does not count. By then, the rounds that it found in flight have come back too.
func (q *queue) liftDeadlines() {
	lists := []*fifo{&q.outage.tried, &q.ready}
	for _, k := range q.keys {
		lists = append(lists, &k.waiting)
	}
	for _, list := range lists {
		for d := range list.all() {
			d.expires = 0
		}
	}
	for _, d := range q.later {
		d.expires = 0
	}
}

// followOutage ends the outage if the destination has answered, and otherwise evicts what has expired.
func (q *queue) followOutage(t int64) {
	o := &q.outage
	q.followPause(t)
	if !o.active {
		return
	}
	if o.paused || q.sender.InOutage() {
		if o.sweepAt <= t {
			o.sweepAt = never
			q.sweep(t)
		}
		return
	}
	o.active, o.sweepAt = false, never
	var waiting []*delivery
	for _, list := range [...]*fifo{&o.tried, &o.impatient, &q.ready} {
		for list.length > 0 {
			waiting = append(waiting, list.pop())
		}
	}
	slices.SortFunc(waiting, func(a, b *delivery) int { return cmp.Compare(a.arrival, b.arrival) })
	for _, d := range waiting {
		q.ready.push(d)
	}
}

// expiresAt returns when d has waited too long: at its deadline, or at the hold's max_age.
func (q *queue) expiresAt(d *delivery) (deadline, tooOld int64) {
	deadline, tooOld = cmp.Or(d.expires, never), never
	if d.position.IsSet() && q.disk.explicitHold {
		deadline = never
	}
	if d.position.IsSet() && q.disk.maxAge > 0 {
		tooOld = max(d.since, d.storedDue) + int64(q.disk.maxAge)
	}
	return deadline, tooOld
}

func (q *queue) planSweep(d *delivery, t int64) {
	if at := min(q.expiresAt(d)); at != never {
		q.outage.sweepAt = min(q.outage.sweepAt, max(at, t+sweepGap))
	}
}

// expire reports whether d has waited too long, and if so gives it its outcome.
func (q *queue) expire(d *delivery, t int64) bool {
	deadline, tooOld := q.expiresAt(d)
	if min(deadline, tooOld) > t {
		q.planSweep(d, t)
		return false
	}
	if d.Hop.Err == nil { // it was never tried
		d.Hop = q.outage.lastFailure
		d.Hop.Attempts = 0
	}
	if !q.isTooOld(d, t) {
		q.abandon(d, send.Deadline)
	}
	return true
}

// isTooOld reports whether d, which has failed, is older than max_age, and if so says that in its error.
func (q *queue) isTooOld(d *delivery, t int64) bool {
	if _, tooOld := q.expiresAt(d); tooOld > t {
		return false
	}
	d.Hop.Err = fmt.Errorf("held for longer than max_age (%v): %w", q.disk.maxAge, d.Hop.Err)
	return true
}

// oldestWait returns the age in seconds of the delivery that has waited longest because of an outage.
func (q *queue) oldestWait() (seconds float64) {
	if q.lanes != nil {
		q.eachLane(func(lane *queue) { seconds = max(seconds, lane.oldestWait()) })
		return seconds
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	t := now()
	since := t
	if q.outage.probe != nil {
		since = q.outage.probe.since
	}
	for _, d := range q.later {
		if d.pausing {
			since = min(since, d.since)
		}
	}
	if q.outage.active || q.disk.holding.Load() {
		for _, list := range [...]*fifo{&q.outage.tried, &q.ready} {
			for d := range list.all() {
				since = min(since, max(d.since, d.storedDue))
			}
		}
	}
	return time.Duration(t - since).Truncate(time.Millisecond).Seconds()
}
