package delivery

import (
	"errors"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// An Item is one message on its way to one destination.
type Item struct {
	// Message is as the route left it. Each hop works on its own copy.
	Message *message.Message
	// Hop is the latest hop, and Earlier the failed ones before it.
	Hop     Hop
	Earlier []Hop
	Reply   *driver.Reply
	// OnFilterError is that of its route.
	OnFilterError string
	// Origin is set on an item that goes through gates.
	Origin interface{ Provenance() Provenance }

	sent *message.Message // the latest hop's copy
}

// Attempts returns the number of sends over all hops.
func (it *Item) Attempts() int {
	n := it.Hop.Attempts
	for _, h := range it.Earlier {
		n += h.Attempts
	}
	return n
}

// A Hop is the part that one destination of a fallback chain had in a delivery.
type Hop struct {
	Destination string
	Endpoint    string // empty if none was reached
	Attempts    int
	Outcome     Outcome
	Err         error
	Duration    time.Duration
}

// Outcome is how a hop ended.
type Outcome uint8

// Held means that it waits on disk. Cancelled means that the relay is shutting
// down, that a hedge lost, or that it could not be held.
const (
	OK Outcome = iota
	Filtered
	Held
	Exhausted
	Permanent
	BreakerOpen
	Budget
	TransformError
	Deadline
	Cancelled
)

func (o Outcome) String() string {
	return [...]string{"ok", "filtered", "held", "exhausted", "permanent", "breaker_open", "budget", "error", "deadline", "cancelled"}[o]
}

// Succeeded reports whether the delivery needs no further hop.
func (o Outcome) Succeeded() bool { return o <= Held }

// Explain returns the text of err with what the receiver said, for operators.
func Explain(err error) string {
	if e, ok := errors.AsType[*driver.Error](err); ok && e.Detail != "" {
		return err.Error() + ": " + e.Detail
	}
	return err.Error()
}

// A Parcel is items that walk a chain together and in order. An endpoint that
// takes batches gets them in one call, and only those that failed again. A
// Parcel can be reused, and then allocates nothing.
type Parcel struct {
	Items []*Item
	// Probe asks for one try at each endpoint, whatever its breaker says. A pass closes that.
	Probe bool

	due  time.Time // its deadline, if the clock has started
	pack Packer
	open []*Item // those that no hop has taken yet
	live []*Item // those that the present hop is sending
	msgs []*message.Message
	errs []error
	slot *slots // where it holds a slot, if anywhere
}
