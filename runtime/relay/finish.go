package relay

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
)

// finish is the one way out of the relay. Every delivery comes here once it has
// an outcome, and again once its dead letter has one. Only from here is a dead
// letter written, a record removed, or a sender told how its deliveries went.
// The exception is a line that is written at once and has nobody to tell, which [source.enter] only counts.
func (r *relay) finish(d *delivery) {
	if d.letterOf != nil {
		r.finish(r.deadLetters.written(d))
	} else if d.isBackedByDisk() && (d.interrupted() || d.needsDeadLetter() && r.script.leavesUnsent(d)) {
		d.leaveOnDisk()
	} else if d.needsDeadLetter() && !r.script.leavesUnsent(d) {
		r.deadLetters.write(d)
		return
	} else if d.letterError != nil && r.keepOnDisk(d) {
		return
	}

	if to := d.destination(); to != nil && !to.Required {
		to.noteBestEffort(d)
	}
	if r.journal != nil {
		r.journal.end(d)
	}
	if r.script != nil {
		r.script.noteEnd(d)
	}
	if d.handover != nil {
		d.handover.leave(r, d.Hop.Outcome != send.Held && d.letterError == nil && (d.hasLetter || !d.failed()))
	}
	if d.to != nil {
		d.noteReturn()
		d.to.release(d)
		d.leaveLane()
	}
	if r.disk != nil && (d.parent == nil || !d.parent.keepsEnded()) {
		// It shares an array with its siblings, which may wait for days.
		d.Message, d.received, d.routed = nil, nil, nil
	}
	if d.parent != nil {
		d.parent.end(d)
	}
	if d.bulk != nil {
		d.bulk.end()
	}
	r.active.Add(-1)
}

// needsDeadLetter is for a delivery that has an outcome. One that was interrupted
// is left to its sender, if it has one.
func (d *delivery) needsDeadLetter() bool {
	if !d.failed() || !d.required() || d.hasLetter || d.letterError != nil {
		return false
	}
	return !d.interrupted() || d.patience == onlyCopy
}

// enqueue starts deliveries, each in its queue.
func (r *relay) enqueue(deliveries []delivery) {
	for i := range deliveries {
		d := &deliveries[i]
		if d.isShadow {
			d.to.destination.shadow.begin(d)
		}
		if d.over || d.to == nil {
			r.finish(d)
		} else {
			d.to.push(d)
		}
	}
}

// handOn starts the deliveries that routing has made of from, which it finishes.
func (r *relay) handOn(from *delivery, deliveries []delivery) {
	f := r.parentOf(from)
	deliveries = from.stillOwed(deliveries)
	f.assign(deliveries)
	r.adopt(deliveries)
	r.buffer.extend(deliveries)
	f.add(deliveries)
	from.Hop = send.Hop{Outcome: send.OK}
	switch {
	case from.position.IsSet(): // its record stays until theirs are written
		r.store(f, deliveries, &handover{from: from, standIn: from.detach(r)})
	case from.handover != nil:
		r.store(f, deliveries, from.handover)
		r.finish(from)
	default:
		r.enqueue(deliveries)
		r.finish(from)
	}
}

// stillOwed leaves out the deliveries that an imported message has already made.
func (d *delivery) stillOwed(deliveries []delivery) []delivery {
	if d.done == nil {
		return deliveries
	}
	for i := range deliveries {
		if deliveries[i].isRouting() {
			deliveries[i].done = d.done
		}
	}
	return slices.DeleteFunc(deliveries, func(next delivery) bool { return slices.Contains(d.done, next.mark()) })
}
