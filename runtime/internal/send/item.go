package send

import (
	"slices"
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
	// Ordered says that other messages may wait behind it.
	Ordered bool
	// Standing is nil until a round has failed for a reason that may pass.
	Standing *Standing
	// Public, if set, goes in place of Message to an endpoint that writes among the logs.
	Public *message.Message
	// Log, if set, hears of its attempts.
	Log AttemptLog

	sent *message.Message // the latest hop's copy
}

// Attempts returns the number of sends over all hops and rounds.
func (it *Item) Attempts() int {
	n := it.Hop.Attempts
	if it.Standing != nil {
		n += it.Standing.attempts
	}
	for _, h := range it.Earlier {
		n += h.Attempts
	}
	return n
}

// Hops returns the hops of the latest round.
func (it *Item) Hops() []Hop { return append(slices.Clip(it.Earlier), it.Hop) }

// A Hop is the part that one destination of a fallback chain had in a delivery.
type Hop struct {
	Destination string
	Endpoint    string // empty if none was reached
	Attempts    int
	Outcome     Outcome
	blame       blame // if it failed
	strikes     int32 // attempts whose fault was unclear
	Err         error
	Duration    time.Duration
}

// Outcome is how a hop ended.
type Outcome uint8

// Held means that it waits on disk. Cancelled means that the relay is shutting
// down, that a hedge lost, or that the buffer could not keep it. Waiting means that it
// would have waited out an outage, and was left to its sender.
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
	Waiting
)

func (o Outcome) String() string {
	return [...]string{"ok", "filtered", "held", "exhausted", "permanent", "breaker_open", "budget", "error", "deadline", "cancelled", "waiting"}[o]
}

// Succeeded reports whether the delivery needs no further hop.
func (o Outcome) Succeeded() bool { return o <= Held }

// A Round is items that walk a chain together and in order. An endpoint that
// takes batches gets them in one call, and only those that failed again. A
// Round can be used again, and then allocates nothing.
type Round struct {
	Items []*Item
	// Probe asks for one try at each endpoint, whatever its breaker says. A pass closes that.
	Probe bool
	// Deadline is when its time is up, if the clock has started before.
	Deadline time.Time

	began, failed, ended time.Time
	isUnclear            bool // an attempt has had an unclear fault
	pack                 Packer
	open                 []*Item // those that no hop has taken yet
	live                 []*Item // those that the present hop is sending
	msgs                 []*message.Message
	errs                 []error
	envelopes            message.Arena
	slot                 *slots // where it holds a slot, if anywhere
}

// Reset leaves p with no items, and no hold on their memory.
func (p *Round) Reset() {
	for _, items := range [...][]*Item{p.Items, p.open, p.live} {
		clear(items[:min(cap(items), len(p.Items))])
	}
	clear(p.msgs)
	p.Items, p.Probe, p.Deadline = p.Items[:0], false, time.Time{}
}
