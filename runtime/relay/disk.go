package relay

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

var errUnwritten = errors.New("the buffer cannot be written")

// rewritePause is the wait before deliveries that could not be written, and may not overtake others, are tried again.
const rewritePause = 200 * time.Millisecond

// retryPause returns the wait before the nth new try of a stored delivery whose dead letter could not be written.
func retryPause(n int) time.Duration { return backoff.Wait(n, 5*time.Second, time.Minute, "equal") }

// openDisk comes before the queues are made.
func (r *relay) openDisk() (err error) {
	s, h := r.config.Buffer.WithDefaults(), r.Part("server", "buffer")
	r.BufferPath = s.Path
	r.diskFaults = h.Warnings("the buffer cannot be written", "free space on the buffer's volume, or enlarge it", 10*time.Second)
	report := func(err error) {
		h.Log.Error("the buffer has a fault", "error", r.explainDisk(err),
			"help", "check the disk; send a message that was set aside again from its origin")
	}
	if r.disk, err = r.config.Disk(s.Path, segment.Options{Sync: *s.Sync, Report: report}, h.Log); err != nil {
		return r.explainDisk(err)
	}
	for _, name := range r.disk.Names() {
		h.Log.Info("backlog found", "queue", name, "messages", r.disk.Log(name).Len())
	}
	h.Metrics.GaugeFunc(metric.DiskBytes, func() float64 {
		all, _ := r.disk.Bytes()
		return float64(all)
	})
	return nil
}

// attachLog gives q the log with a name, if there is a disk buffer.
func (r *relay) attachLog(q *queue, name string) {
	if r.disk != nil {
		q.useLog(r.disk.Log(name))
		r.attached[name] = true
	}
}

// adoptStrayLogs gives a queue to each log whose owner is no longer in the spec, which dead-letters its messages.
func (r *relay) adoptStrayLogs() {
	for _, name := range r.disk.Names() {
		if r.attached[name] {
			continue
		}
		kind, owner, _ := strings.Cut(name, ".")
		q := r.newQueue(owner, nil)
		why := fmt.Errorf("the relay no longer has %q", owner)
		if kind == segment.ToDestination {
			q.destination = &destination{Destination: &send.Destination{Name: owner, Required: true}}
		} else {
			why = fmt.Errorf("%w: %w", errNoRoute, why)
		}
		q.handle = func(d *delivery) {
			d.Hop = send.Hop{Destination: owner, Outcome: send.Permanent, Err: why}
			r.finish(d)
		}
		r.attachLog(q, name)
	}
}

// explainDisk names the buffer in err, and the way out.
func (r *relay) explainDisk(err error) error {
	path := r.config.Buffer.Path
	switch {
	case errors.Is(err, segment.ErrDamaged):
		err = fmt.Errorf("%w. It has been left as it is. To recover, run `hikyakuc buffer export %s > saved.jsonl`, "+
			"move all of %[2]s away, and run `hikyakuc dlq replay --path saved.jsonl`", err, path)
	case errors.Is(err, syscall.ENOSPC):
		err = fmt.Errorf("%w. What it holds is safe, and space comes back as that is delivered", err)
	}
	return fmt.Errorf("buffer %s: %w", path, err)
}

// A handover counts deliveries until each is on disk or finished. That makes
// their message safe, or frees the record that it had before it was routed.
type handover struct {
	message *inflight
	// from has that record. standIn takes its place in its message, and holds its key.
	from, standIn *delivery
	left          atomic.Int32
	failed        atomic.Bool
}

// leave counts out a delivery, and says whether it is safe.
func (h *handover) leave(r *relay, safe bool) {
	if !safe {
		h.failed.Store(true)
	}
	switch {
	case h.left.Add(-1) > 0:
	case h.from == nil && !h.failed.Load():
		h.message.isSafe()
	case h.from == nil: // its outcome tells the sender
	case h.failed.Load():
		h.from.to.retryLater(h.from)
		r.finish(h.standIn)
	case h.standIn.parent.key == 0:
		r.finish(h.from)
		r.finish(h.standIn)
	default: // after a crash, the record must not be routed again behind the next of its key
		r.finish(h.from)
		r.disk.AfterFinishes(func() { r.finish(h.standIn) })
	}
}

// needsRecord is for a delivery that is about to start.
func (d *delivery) needsRecord() bool { return d.to != nil && d.required() && !d.over }

// store writes the records of f's deliveries, and then starts them.
func (r *relay) store(f *inflight, deliveries []delivery, h *handover) {
	h.left.Add(1)
	for i := range deliveries {
		if d := &deliveries[i]; d.required() {
			d.handover = h
			h.left.Add(1)
		}
	}
	r.write(f, deliveries, h)
}

// A recordScratch is the memory in which records are encoded.
type recordScratch struct {
	appends  []segment.Append
	payloads []byte
}

var recordScratches = sync.Pool{New: func() any { return new(recordScratch) }}

func (r *relay) write(f *inflight, deliveries []delivery, h *handover) {
	scratch := recordScratches.Get().(*recordScratch)
	defer recordScratches.Put(scratch)
	t, awaitsLetter := now(), false
	for i := range deliveries {
		d := &deliveries[i]
		if d.needsRecord() {
			scratch.add(d, t)
		}
		awaitsLetter = awaitsLetter || d.required() && !d.needsRecord() && d.failed()
	}
	if len(scratch.appends) == 0 {
		r.written(f, deliveries, h, t, nil)
		return
	}
	// The dedupe key says that all of the message is safe.
	if f.lease != nil && h.from == nil && !awaitsLetter {
		scratch.appends = f.lease.Append(scratch.appends)
	}
	r.disk.Write(scratch.appends, func(err error) { r.written(f, deliveries, h, t, err) })
	clear(scratch.appends)
	scratch.appends, scratch.payloads = scratch.appends[:0], scratch.payloads[:0]
	if cap(scratch.payloads) > maxMergedBytes {
		scratch.payloads = nil
	}
}

func (s *recordScratch) add(d *delivery, t int64) {
	start := len(s.payloads)
	payloads, err := message.AppendRecord(s.payloads, d.storable())
	if err != nil {
		d.over = true
		d.Hop = send.Hop{Destination: d.to.name, Outcome: send.Permanent, Err: err}
		return
	}
	s.payloads = payloads
	d.to.expect(d, t)
	d.since, d.storedDue = t, d.due
	a := segment.Append{Log: d.to.disk.log, Record: segment.Record{
		Key: d.key, Order: d.order, At: t, Due: d.due,
		Route: d.route.id, BeforeSecrets: d.received != nil, Done: d.done, Payload: payloads[start:],
	}}
	if lane := d.to.lane; lane != nil { // which keeps the positions of its own records
		a.Log, a.Taken = lane.log.Log, &d.position
	} else if !d.spills {
		a.Taken = &d.position
	}
	s.appends = append(s.appends, a)
}

// written follows a write that began at t. It runs on the disk buffer's own goroutine, so it must not wait.
func (r *relay) written(f *inflight, deliveries []delivery, h *handover, t int64, err error) {
	if err != nil {
		r.unwritten(f, deliveries, h, t, err)
		return
	}
	for i := range deliveries {
		d := &deliveries[i]
		if !d.needsRecord() {
			continue
		}
		d.handover = nil
		h.left.Add(-1)
		if lane := d.to.lane; lane != nil {
			lane.log.note(d)
		}
		if d.patience != noWait || d.to.disk.explicitHold {
			d.patience = keptBySource
		}
		if d.spills {
			d.to.disk.detached.Add(1)
			d.to.unexpect(d, t)
			d.endUnqueued(send.Hop{Destination: d.to.name, Outcome: send.Held})
		}
	}
	h.leave(r, true)
	r.enqueue(deliveries)
}

// endUnqueued gives d an outcome in place of a push.
func (d *delivery) endUnqueued(hop send.Hop) {
	if d.parent != nil && d.to == d.parent.source.waiting && d.to != nil {
		d.to.leaveLine(d.key)
	}
	d.over, d.Hop = true, hop
}

// unwritten refuses a new message. One that is on disk already, and has now been
// routed, goes on in memory: on a full volume, only that can make room.
func (r *relay) unwritten(f *inflight, deliveries []delivery, h *handover, t int64, err error) {
	r.diskFaults.Log("error", r.explainDisk(err).Error())
	wouldOvertake := false
	for i := range deliveries {
		if d := &deliveries[i]; d.needsRecord() {
			d.to.unexpect(d, t)
			wouldOvertake = wouldOvertake || d.spills && d.key != 0
		}
	}
	if h.from != nil && wouldOvertake && !r.isStopping.Load() {
		time.AfterFunc(rewritePause, func() { r.write(f, deliveries, h) })
		return
	}
	for i := range deliveries {
		if d := &deliveries[i]; h.from == nil || wouldOvertake {
			d.fault = nil
			d.endUnqueued(send.Hop{Destination: d.destinationName(), Outcome: send.Cancelled, Err: fmt.Errorf("%w: %w", errUnwritten, err)})
		} else if d.patience != noWait {
			d.patience = keptBySource
		}
	}
	r.enqueue(deliveries)
	h.leave(r, h.from != nil)
}

// keepOnDisk reports whether d, whose dead letter could not be written, will be tried again from the disk.
func (r *relay) keepOnDisk(d *delivery) bool {
	switch {
	case d.position.IsSet(), d.isBackedByDisk() && d.inQueue && d.fault == nil:
		d.to.retryLater(d)
		return true
	case d.fault != nil && d.handover != nil && d.route.queue != nil && (d.patience == onlyCopy || d.isBackedByDisk()):
		// It has no sender to go back to, so its route alone gets it again.
		again := []delivery{{Item: send.Item{Message: d.received}, route: d.route, to: d.route.queue}}
		again[0].due = now() + int64(retryPause(1))
		d.fault, d.deadLetterState, d.to = nil, deadLetterState{}, d.route.queue
		r.handOn(d, again)
		return true
	case d.isBackedByDisk():
		d.leaveOnDisk()
	}
	return false
}

// parentOf returns the message of a delivery that is about to be routed. One that was detached gets a new one.
func (r *relay) parentOf(d *delivery) *inflight {
	if d.parent != nil {
		return d.parent
	}
	return r.newParent(d, false)
}

func (r *relay) newParent(d *delivery, isBacklog bool) *inflight {
	s := r.sourceOf(d)
	f := &inflight{id: d.Message.ID(), isBacklog: isBacklog, awaited: 1, keyHolders: 1, running: 1}
	f.admission = admission{source: s, work: r.Work, key: d.key, patience: keptBySource, onDisk: true, recovered: true}
	if d.key != 0 {
		f.order = d.order
	}
	d.parent, d.awaited, d.holdsKey = f, true, true
	r.buffer.force(f)
	return f
}

// sourceOf returns the source of d's message, which may have left the spec.
func (r *relay) sourceOf(d *delivery) *source {
	if d.parent != nil {
		return d.parent.source
	}
	if s := r.source(d.Message.Source); s != nil {
		return s
	}
	return r.noSource
}
