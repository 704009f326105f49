package relay

import (
	"errors"
	"fmt"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// A leg is one thing that a route owes for a message: a delivery or, if the
// route itself failed, a dead letter.
type leg struct {
	delivery.Item
	route *route
	to    *destination // nil if the route failed
	fault error        // why the route failed
	// received is the message as it came in, if a dead letter would hold that.
	received *message.Message

	ended     bool
	keepError error // why its dead letter could not be stored
}

// awaited reports whether the source's ack waits for l.
func (l *leg) awaited() bool { return l.to == nil || l.to.Required }

// needsDeadLetter is for a leg whose delivery, if it has one, is over.
func (l *leg) needsDeadLetter() bool {
	return l.to == nil || l.to.Required && !l.Hop.Outcome.Succeeded()
}

// reason is the kind of l's dead letter.
func (l *leg) reason() string {
	if l.to != nil {
		return "delivery"
	}
	if _, ok := errors.AsType[*transform.InvalidError](l.fault); ok {
		return "schema"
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

// detach gives l its own copies of its messages, for another goroutine.
func (l *leg) detach() {
	if l.Message != nil {
		l.Message = l.Message.Clone()
	}
	if l.received != nil {
		l.received = l.received.Clone()
	}
}

// size is roughly the memory that l keeps alive.
func (l *leg) size() int64 { return sizeOf(l.Message) + sizeOf(l.received) }

func sizeOf(m *message.Message) int64 {
	if m == nil {
		return 0
	}
	n := len(m.Body()) + len(m.Subject)
	for _, f := range m.Header {
		n += len(f.Name) + len(f.Value)
	}
	return int64(n)
}

// reportDrop accounts for l if it was a best-effort delivery that failed.
func (l *leg) reportDrop() {
	if !l.awaited() && !l.Hop.Outcome.Succeeded() {
		l.to.drop(l.Message.ID(), l.Hop.Err)
	}
}

// outcomeOf sums up the legs of a message, of which the awaited ones have ended.
func outcomeOf(legs []leg) driver.Outcome {
	o := driver.Outcome{Status: driver.Filtered}
	for i := range legs {
		switch l := &legs[i]; {
		case !l.awaited() || !l.needsDeadLetter():
			o.Status = max(o.Status, driver.Delivered)
		case l.keepError != nil:
			return driver.Outcome{Status: driver.Failed, Err: fmt.Errorf("%w; no dead letter was stored: %w", l.cause(), l.keepError)}
		case o.Status < driver.DeadLettered:
			o = driver.Outcome{Status: driver.DeadLettered, Err: l.cause(), Invalid: l.reason() == "schema"}
		}
	}
	return o
}
