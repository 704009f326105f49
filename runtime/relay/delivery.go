package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

var errShutdown = errors.New("the relay is shutting down")

// Patience says what a delivery does when its destination waits out an outage.
type patience uint8

const (
	// noWait fails as if the destination did not wait.
	noWait patience = iota
	// reported ends as waiting, for a command that tells what would happen.
	reported
	// keptByCaller ends as waiting after at most one probe, for a caller who can send it again.
	keptByCaller
	// keptBySource waits until the relay is told to stop, since its source or the disk still has it.
	keptBySource
	// onlyCopy waits for as long as the relay runs.
	onlyCopy
)

// A delivery is one message on its way through one queue. That is mostly a
// destination's. A message that has yet to be routed is a delivery to its route's
// or its source's queue, and a dead letter is one to the queue of dead letters.
type delivery struct {
	send.Item
	// parent is nil once it waits on disk and its message has been acked, and for a shadow's copy or a dead letter.
	parent *inflight
	route  *route
	// to is nil if its route has failed. The fault then says why.
	to    *queue
	fault error
	// received is the message as it came in, if its route has failed, and otherwise as
	// it was before the route put a secret in it, if it did. It is what may be stored.
	received *message.Message

	work     context.Context
	patience patience
	key      uint64
	rank     int // among the deliveries of its message

	awaited  bool // its message's ack waits for it
	holdsKey bool // the next message with its key waits for it, before that is routed
	followed bool // and one is waiting
	isShadow bool
	over     bool // it has an outcome, and needs no queue
	// countedIn is the queue whose load in the buffer has its bytes, if any has.
	countedIn    *queue
	countedBytes int64

	queued
	stored
	deadLetterState

	// routed is what a route's queue has made of it.
	routed []delivery
	// records, on the first delivery of a route, write its history.
	records []func([]decision.Delivery)
	// decision is the same for the deliveries of one record.
	decision uint32
	// bulk is set if its message has too many parts to route at once.
	bulk   *bulk
	report *report.Route
}

// destination is nil unless d goes to one.
func (d *delivery) destination() *destination {
	if d.to == nil {
		return nil
	}
	return d.to.destination
}

// destinationName is empty unless d goes to a destination.
func (d *delivery) destinationName() string {
	if to := d.destination(); to != nil {
		return to.Name
	}
	return ""
}

func (d *delivery) mark() segment.Mark {
	if d.isRouting() {
		return segment.Mark{} // which matches nothing that is done
	}
	return segment.Mark{Route: d.route.name, Destination: d.destinationName()}
}

// isRouting reports whether d's message has yet to be routed.
func (d *delivery) isRouting() bool { return d.to != nil && d.to.routes }

func (d *delivery) writesStream() bool { return d.destination() != nil && d.to.destination.sink != 0 }

// required reports whether d must succeed or be dead-lettered.
func (d *delivery) required() bool { return d.destination() == nil || d.to.destination.Required }

// failed is for a delivery that has an outcome.
func (d *delivery) failed() bool { return d.fault != nil || !d.Hop.Outcome.Succeeded() }

// interrupted reports whether d has ended with no verdict, so that its sender should repeat the message.
func (d *delivery) interrupted() bool {
	return d.Hop.Outcome == send.Cancelled || d.Hop.Outcome == send.Waiting
}

// interruption is the outcome that tells the sender so.
func (d *delivery) interruption() driver.Outcome {
	switch {
	case d.Hop.Outcome == send.Waiting:
		return driver.Outcome{Status: driver.Failed, Waiting: true, Err: fmt.Errorf("waiting for %s, which is in an outage: %w", d.to.name, d.Hop.Err)}
	case errors.Is(d.Hop.Err, errPart):
		return driver.Outcome{Status: driver.Failed, Err: d.Hop.Err}
	case errors.Is(d.Hop.Err, errUnwritten):
		return driver.Outcome{Status: driver.Failed, Err: errUnwritten}
	}
	return driver.Outcome{Status: driver.Failed, Err: errShutdown}
}

// cause is why d has failed.
func (d *delivery) cause() error { return cmp.Or(d.fault, d.Hop.Err) }

// reason is the kind of d's dead letter.
func (d *delivery) reason() string {
	if d.destination() != nil {
		return "delivery"
	}
	err := d.cause()
	if _, ok := errors.AsType[*transform.InvalidError](err); ok {
		return "schema"
	}
	if refusal, ok := errors.AsType[*driver.Refusal](err); ok {
		return refusal.Reason
	}
	switch {
	case errors.Is(err, errNoRoute), errors.Is(err, errUnwritten):
		return "no_route"
	case d.interrupted():
		return "shutdown"
	}
	return "transform"
}

// storable returns the form of d's message that may be written down.
func (d *delivery) storable() *message.Message { return cmp.Or(d.received, d.Message) }

// adopt gives deliveries their own copies of their messages, for other goroutines
// and for later, and finds when each is due. It returns the memory that they keep alive.
func (r *relay) adopt(deliveries []delivery) (size int64) {
	for i := range deliveries {
		d := &deliveries[i]
		if d.over && !d.failed() {
			d.Message, d.received = nil, nil
			continue
		}
		if d.Message != nil {
			d.Message = d.Message.Clone()
			d.size = d.Message.Size()
		}
		if d.received != nil {
			d.received = d.received.Clone()
			d.size += d.received.Size()
		}
		if d.to != nil && d.to.lanes != nil && !d.over {
			d.to.lanes.assign(d)
		}
		if d.to != nil && d.to.dueAt != nil && !d.over {
			d.to.findDue(d)
		}
		size += d.size
		if d.route.hasParts {
			size += partBytes
		}
		if d.bulk != nil { // its parts are in the memory of its source
			d.bulk.whole, d.bulk.parts = nil, nil
		}
	}
	return size
}
