package delivery

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/detail"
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
	Patience      Patience
	// Ordered says that other messages may wait behind it, and Followed that some already do.
	Ordered, Followed bool
	// Held says that a hold reviews its rounds, and keeps it if need be.
	Held bool
	// Standing is nil until a round has failed for a reason that may pass.
	Standing *Standing
	// Public, if set, goes in place of Message to an endpoint that writes among the logs.
	Public *message.Message
	// Work is the context that it was started with. Its batch may have that of another item.
	Work context.Context
	// Origin is set on an item that goes through gates.
	Origin interface{ Provenance() Provenance }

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
	Blame       Blame // if it failed
	strikes     int32 // attempts whose fault was unclear
	Err         error
	Duration    time.Duration
}

// Outcome is how a hop ended.
type Outcome uint8

// Held means that it waits on disk. Cancelled means that the relay is shutting
// down, that a hedge lost, or that it could not be held. Waiting means that it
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

// Explain returns the text of err with the values that it is about, and what the
// receiver said. Only dead letters, the debug log and an operator's commands may show it.
func Explain(err error) string {
	text := detail.Of(err)
	if e, ok := errors.AsType[*driver.Error](err); ok && e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// Loggable returns the text of err as log may show it: with values only at the level debug.
func Loggable(log *slog.Logger, err error) string {
	if log.Enabled(context.Background(), slog.LevelDebug) {
		return Explain(err)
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

	due time.Time // its deadline, if the clock has started
	// When its latest round began, first failed and ended.
	began, failed, ended time.Time
	arrival              uint64
	verdict              Verdict
	pack                 Packer
	open                 []*Item // those that no hop has taken yet
	live                 []*Item // those that the present hop is sending
	msgs                 []*message.Message
	errs                 []error
	slot                 *slots // where it holds a slot, if anywhere
}
