package relay

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// A leg is one thing that a route owes for a message: a delivery, a dead letter
// if the route itself failed, or the routing itself if that has to wait.
type leg struct {
	delivery.Item
	route *route
	to    *destination // nil unless it is a delivery
	fault error        // why the route failed
	// received is the message as it came in, for a leg that is no delivery. For one
	// that is, it is the message before the route put a secret in it, if it did.
	received *message.Message
	key      uint64

	deferred bool  // the route has not run yet
	then     []leg // what it gave when it had

	watched bool // the ack waits for it even if it is best-effort
	// records, on the first leg of a route, write its history.
	records []func([]decision.Delivery)
	report  *report.Route

	size      int64 // roughly the memory that it keeps alive
	ended     bool  // before its job began
	shed      bool  // it ended to leave room in the buffer
	keepError error // why its dead letter could not be stored
}

// leaves iterates over legs, with those that a deferred one gave in its place.
func leaves(legs []leg) iter.Seq[*leg] {
	return func(yield func(*leg) bool) {
		for i := range legs {
			given := legs[i : i+1]
			if legs[i].deferred {
				given = legs[i].then
			}
			for j := range given {
				if !yield(&given[j]) {
					return
				}
			}
		}
	}
}

// required reports whether l must succeed or be dead-lettered.
func (l *leg) required() bool { return l.to == nil || l.to.Required }

func (l *leg) isShadow() bool { return l.to != nil && l.to.shadow != nil }

// destination is empty for a leg that is no delivery.
func (l *leg) destination() string {
	if l.to == nil {
		return ""
	}
	return l.to.Name
}

// waitsFor names the owner of l's load.
func (l *leg) waitsFor() string { return cmp.Or(l.destination(), "route "+l.route.name) }

// Provenance makes l an item's origin.
func (l *leg) Provenance() delivery.Provenance {
	return delivery.Provenance{Route: l.route.name, Key: l.key, Message: cmp.Or(l.received, l.Message), BeforeSecrets: l.received != nil}
}

// awaited reports whether the source's ack waits for l.
func (l *leg) awaited() bool { return l.required() || l.watched }

// load returns where the buffer counts l, if anywhere.
func (l *leg) load() *delivery.Load {
	switch {
	case l.deferred:
		return l.route.queue.Load
	case l.to != nil && !l.ended && l.to.shadow == nil:
		return l.to.Load
	}
	return nil
}

// needsDeadLetter is for a leg whose delivery, if it has one, is over.
func (l *leg) needsDeadLetter() bool {
	return l.to == nil || l.to.Required && !l.Hop.Outcome.Succeeded()
}

// interrupted reports whether l has ended with no verdict, so that its sender should repeat the message.
func (l *leg) interrupted() bool {
	return l.Hop.Outcome == delivery.Cancelled || l.Hop.Outcome == delivery.Waiting
}

// interruption is the outcome that tells the sender so.
func (l *leg) interruption() driver.Outcome {
	if l.Hop.Outcome == delivery.Waiting {
		return driver.Outcome{Status: driver.Failed, Waiting: true, Err: fmt.Errorf("waiting for %s, which is in an outage: %w", l.waitsFor(), l.Hop.Err)}
	}
	return driver.Outcome{Status: driver.Failed, Err: errShutdown}
}

// reason is the kind of l's dead letter.
func (l *leg) reason() string {
	if l.to != nil {
		return "delivery"
	}
	if _, ok := errors.AsType[*transform.InvalidError](l.fault); ok {
		return "schema"
	}
	if r, ok := errors.AsType[refusal](l.fault); ok {
		return r.reason
	}
	if errors.Is(l.fault, errShutdown) || l.Hop.Outcome == delivery.Cancelled {
		return "shutdown"
	}
	if errors.Is(l.fault, errNoRoute) {
		return "no_route"
	}
	return "transform"
}

// cause is the error that l's dead letter records.
func (l *leg) cause() error {
	if l.to == nil {
		return l.fault
	}
	return l.Hop.Err
}

// detach gives l its own copies of its messages, for another goroutine, and returns its size.
func (l *leg) detach() int64 {
	if l.ended {
		l.Message, l.received = nil, nil
	}
	if l.Message != nil {
		l.Message, l.size = l.Message.Clone(), l.Message.Size()
	}
	if l.received != nil {
		l.received, l.size = l.received.Clone(), l.size+l.received.Size()
	}
	return l.size
}

// summary returns what history keeps of a delivery that has ended.
func (l *leg) summary() decision.Delivery {
	d := decision.Delivery{Destination: l.to.Name, Required: l.to.Required, Filtered: l.Hop.Outcome == delivery.Filtered}
	if !l.Hop.Outcome.Succeeded() {
		return d
	}
	if d.ServedBy = l.Hop.Destination; l.Reply != nil {
		d.Reroute = strings.FieldsFunc(l.Reply.Header.Get("X-Hikyaku-Reroute"), func(r rune) bool { return r == ',' || r == ' ' })
	}
	return d
}

// result returns what a waiting caller hears of a leg that has ended.
func (l *leg) result() driver.Result {
	switch {
	case !l.needsDeadLetter():
		return driver.Result{Destination: l.to.Name, Reply: l.Reply}
	case l.Hop.Outcome == delivery.TransformError:
		return driver.Result{Destination: l.to.Name, Reason: "transform", Err: l.cause()}
	}
	return driver.Result{Destination: l.destination(), Reason: l.reason(), Err: l.cause()}
}

// reportDrop accounts for l if it was a best-effort delivery that failed.
func (l *leg) reportDrop() {
	if !l.required() && !l.Hop.Outcome.Succeeded() {
		l.to.drop(l.Message.ID(), l.Hop.Err)
	}
}

// outcomeOf sums up the legs of a message, of which the awaited ones have ended.
func outcomeOf(legs []leg) driver.Outcome {
	o := driver.Outcome{Status: driver.Filtered}
	for l := range leaves(legs) {
		switch {
		case !l.required():
			o.Status = max(o.Status, driver.Delivered)
		case !l.needsDeadLetter():
			o.Status = max(o.Status, driver.Delivered)
			o.Accepted = o.Accepted || l.Hop.Outcome == delivery.Held && o.Status == driver.Delivered
		case l.keepError != nil:
			return driver.Outcome{Status: driver.Failed, Err: fmt.Errorf("%w; no dead letter was stored: %w", l.cause(), l.keepError)}
		case o.Status < driver.DeadLettered:
			o = driver.Outcome{Status: driver.DeadLettered, Err: l.cause(), Invalid: l.reason() == "schema"}
		}
	}
	return o
}
