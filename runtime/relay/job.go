package relay

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/internal/workers"
)

var errShutdown = errors.New("the relay is shutting down")

// A job is a message with legs that run on other goroutines.
type job struct {
	source   *source
	work     context.Context
	id       string
	ack      driver.Ack
	caller   driver.Caller
	key      uint64 // as in its offer
	followed bool   // likewise
	patience delivery.Patience
	// otherRoutes are the routes of its source, if it takes only some of them.
	otherRoutes []*route
	progress    intake.Progress
	audience    *audience
	legs        []leg
	size        int64
	outcome     driver.Outcome

	// Each counts one more than the legs, for the goroutine that starts them.
	awaited atomic.Int32 // until the source is told
	running atomic.Int32 // until the job leaves the buffer
}

// adopt takes over legs.
func (j *job) adopt(legs []leg) { j.legs, j.size = legs, j.detach(legs) }

// detach ends the legs that were over before a restart, and takes the others from their goroutine.
func (j *job) detach(legs []leg) (size int64) {
	for i := range legs {
		l := &legs[i]
		if j.progress != nil && !l.deferred && j.progress.Done(l.route.name, l.destination()) {
			l.ended = true
		}
		l.key, l.Ordered, l.Followed, l.Patience = j.key, j.key != 0, j.followed, j.patience
		l.watched = l.watched || j.key != 0 || l.to != nil && l.to == j.source.replier
		size += l.detach()
	}
	return size
}

// start runs a job that the buffer has admitted. With inOrder, it writes to streams itself.
func (j *job) start(inOrder bool) {
	j.awaited.Store(1)
	j.running.Store(1)
	j.launch(j.legs, inOrder)
	j.leave(true, nil)
}

func (j *job) launch(legs []leg, inOrder bool) {
	var here []*leg
	for i := range legs {
		l := &legs[i]
		if l.shed {
			l.reportDrop()
		}
		if l.ended {
			continue
		}
		if l.isShadow() {
			j.source.relay.shadows.start(j.work, l.to, l.Message)
			j.mark(l)
			continue
		}
		if j.running.Add(1); l.awaited() {
			j.awaited.Add(1)
		}
		switch {
		case l.deferred && inOrder && l.route.feedsStream():
			here = append(here, l)
		case l.deferred:
			l.route.queue.Start(j.routing(l), &l.Item, func() { j.routed(l, false) })
		case inOrder && (l.to == nil || l.to.sink != 0):
			here = append(here, l)
		case l.to == nil:
			workers.Go(func() { j.finish(l) })
		default:
			l.Origin = l
			l.to.Start(j.contextOf(l), &l.Item, func() { j.finish(l) })
		}
	}
	for _, l := range here {
		l.Ordered = true
		if l.deferred {
			l.route.queue.DeliverPatiently(j.routing(l), &delivery.Parcel{Items: []*delivery.Item{&l.Item}})
			j.routed(l, true)
			continue
		}
		if l.to != nil {
			l.to.DeliverPatiently(j.contextOf(l), &delivery.Parcel{Items: []*delivery.Item{&l.Item}})
		}
		j.finish(l)
	}
}

func (j *job) contextOf(l *leg) context.Context {
	if j.caller != nil && l.required() {
		return j.caller.Attend(j.work, l.to.Name)
	}
	return j.work
}

// deferredLeg is the key of the leg in the context of its route's attempt.
type deferredLeg struct{}

// routing readies l for its route's queue, and returns the context for that.
func (j *job) routing(l *leg) context.Context {
	l.Message = l.received
	return context.WithValue(j.work, deferredLeg{}, l)
}

// runRoute is one attempt of a route that does I/O.
func runRoute(ctx context.Context) *driver.Error {
	l := ctx.Value(deferredLeg{}).(*leg)
	l.then = l.route.plan(ctx, nil, l.received, l.report)
	if len(l.then) == 0 || l.then[0].fault == nil {
		return nil
	}
	fault := l.then[0].fault
	if ctx.Err() != nil { // the route is not to blame
		return driver.Fail(driver.Transient, fault)
	}
	return delivery.ServiceFailure(fault)
}

// routed starts the legs that such a route has given.
func (j *job) routed(l *leg, inOrder bool) {
	if l.interrupted() || l.then == nil && l.Hop.Err != nil {
		l.then = []leg{{route: l.route, received: l.received, fault: l.Hop.Err, report: l.report}}
		l.then[0].Hop = l.Hop
	}
	l.Message = nil
	identify(l.then, j.routes())
	j.detach(l.then)
	j.source.relay.buffer.extend(l.then)
	j.launch(l.then, inOrder)
	j.leave(true, l)
}

// routes returns those that have, or may have had, a part in j's message.
func (j *job) routes() []*route {
	all := slices.Clone(j.otherRoutes)
	for i := range j.legs {
		all = append(all, j.legs[i].route)
	}
	return all
}

// finish ends a leg whose delivery, if it has one, is over.
func (j *job) finish(l *leg) {
	l.reportDrop()
	if l.needsDeadLetter() && !l.interrupted() {
		l.route.graph.deadLetters.keep(j.work, l)
	}
	if !l.interrupted() && l.keepError == nil {
		j.mark(l)
	}
	if script := j.source.relay.script; script != nil {
		script.noteEnd(l)
	}
	j.leave(l.awaited(), l)
}

// mark notes that l need not be repeated, unless the end of the job is about to say so.
func (j *job) mark(l *leg) {
	if j.progress != nil && (len(j.legs) > 1 || j.legs[0].deferred) {
		j.progress.Mark(l.route.name, l.destination())
	}
}

// leave counts out a leg, or with nil, the goroutine that started them.
func (j *job) leave(awaited bool, l *leg) {
	if awaited && j.awaited.Add(-1) == 0 {
		j.settle()
	}
	last := j.running.Add(-1) == 0
	if last {
		j.audience.finished(j.legs, j.outcome)
	}
	if last || l != nil {
		j.source.relay.buffer.release(j, l, last)
	}
}

// settle tells the source the outcome. What shutdown or an outage interrupted is left
// to the sender to repeat if it is there to hear that, and is dead-lettered if not.
func (j *job) settle() {
	var interrupted []*leg
	for l := range leaves(j.legs) {
		if l.required() && !l.ended && l.interrupted() {
			interrupted = append(interrupted, l)
		}
	}
	if len(interrupted) > 0 {
		j.outcome = interrupted[0].interruption()
		j.outcome.Err = j.source.relay.Masker.MaskError(j.outcome.Err)
		if j.ack != nil && j.ack.Settle(j.outcome) {
			j.source.acked[driver.Failed].Add(1)
			return
		}
		j.ack = nil
		interrupted[0].route.graph.deadLetters.keep(j.work, interrupted...)
	}
	j.outcome = outcomeOf(j.legs)
	if j.source.replier != nil && j.outcome.Status != driver.Failed {
		j.outcome.Reply = j.reply()
	}
	if j.caller != nil {
		for l := range leaves(j.legs) {
			if l.required() {
				j.caller.Hear(l.result())
			}
		}
	}
	j.record()
	j.source.settle(j.id, j.outcome, j.ack)
}

func (j *job) reply() *driver.Reply {
	for l := range leaves(j.legs) {
		if l.to == j.source.replier && l.Hop.Outcome == delivery.OK {
			return l.Reply
		}
	}
	return nil
}

// record tells the history of each route what became of its deliveries.
func (j *job) record() {
	for first := range leaves(j.legs) {
		if first.records == nil || j.outcome.Status == driver.Failed { // it will come again
			continue
		}
		var deliveries []decision.Delivery
		for _, l := range slices.Collect(leaves(j.legs)) {
			if l.route == first.route && !l.isShadow() {
				deliveries = append(deliveries, l.summary())
			}
		}
		for _, record := range first.records {
			record(deliveries)
		}
	}
}
