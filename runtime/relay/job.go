package relay

import (
	"errors"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/workers"
)

var errShutdown = errors.New("the relay is shutting down")

// A job is a message with legs that run on other goroutines.
type job struct {
	source *source
	id     string
	ack    driver.Ack
	legs   []leg
	size   int64

	// Each counts one more than the legs, for the goroutine that starts them.
	awaited atomic.Int32 // until the source is told
	running atomic.Int32 // until the job leaves the buffer
}

// newJob takes over legs, and detaches those that have not ended from their goroutine.
func newJob(s *source, id string, legs []leg, ack driver.Ack) *job {
	j := &job{source: s, id: id, ack: ack, legs: legs}
	for i := range legs {
		l := &legs[i]
		if l.ended {
			l.Message, l.received = nil, nil
			continue
		}
		j.size += l.size()
		l.detach()
	}
	return j
}

// start runs a job that the buffer has admitted.
func (j *job) start() {
	j.awaited.Store(1)
	j.running.Store(1)
	for i := range j.legs {
		l := &j.legs[i]
		if l.ended {
			continue
		}
		if j.running.Add(1); l.awaited() {
			j.awaited.Add(1)
		}
		if done := func() { j.finish(l) }; l.to == nil {
			workers.Go(done)
		} else {
			l.to.Start(j.source.relay.Work, &l.Item, done)
		}
	}
	j.leave(true, nil, 0)
}

// finish ends a leg whose delivery, if it has one, is over.
func (j *job) finish(l *leg) {
	size := l.size()
	if l.reportDrop(); l.needsDeadLetter() && l.Hop.Outcome != delivery.Cancelled {
		l.route.graph.deadLetters.keep(j.source.relay.lastChance, l)
	}
	j.leave(l.awaited(), l.to, size)
}

func (j *job) leave(awaited bool, to *destination, size int64) {
	if awaited && j.awaited.Add(-1) == 0 {
		j.settle()
	}
	if last := j.running.Add(-1) == 0; last || to != nil {
		j.source.relay.buffer.release(j, to, size, last)
	}
}

// settle tells the source the outcome. What shutdown interrupted is left to the
// sender to repeat if it is there to hear that, and is dead-lettered if not.
func (j *job) settle() {
	var interrupted []*leg
	for i := range j.legs {
		if l := &j.legs[i]; l.awaited() && !l.ended && l.Hop.Outcome == delivery.Cancelled {
			interrupted = append(interrupted, l)
		}
	}
	if len(interrupted) > 0 {
		if j.ack != nil && j.ack.Settle(driver.Outcome{Status: driver.Failed, Err: errShutdown}) {
			j.source.acked[driver.Failed].Add(1)
			return
		}
		j.ack = nil
		interrupted[0].route.graph.deadLetters.keep(j.source.relay.lastChance, interrupted...)
	}
	j.source.settle(j.id, outcomeOf(j.legs), j.ack)
}
