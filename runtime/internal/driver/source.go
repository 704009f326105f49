// Package driver is the contract between a relay and the protocols below it.
//
// Drivers connect, read or write, and classify errors. Retries, breakers and
// dead letters belong to the relay. A driver's constructor only keeps its
// settings: nothing is opened before Open.
package driver

import (
	"context"
	"errors"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Host is what the relay lends to a driver: its name, a logger and metrics.
type Host = host.Host

// A Source brings messages in.
type Source interface {
	// Open claims what is local, such as a port or a file. It must not need a
	// remote system to be up. An error stops the relay from starting.
	Open(h *Host) error
	// Run feeds in until the input ends or ctx does, and then returns nil once
	// it has passed on the outcome of every message that it handed over. An
	// error means that the source has failed for good, and stops the relay.
	Run(ctx context.Context, in Intake) error
}

// A Reloader is a running source that can take over new credentials.
type Reloader interface {
	// Reload is given the source as it would be made now, not opened. It checks
	// and loads what it needs from that, and changes nothing until commit is called.
	Reload(next Source) (commit func(), err error)
}

// A Reporter is a source that can be in trouble while it runs.
type Reporter interface {
	// Health returns the trouble, from what it has seen. It does not block.
	Health() error
}

// A Finite source may come to an end by itself, as a file does.
type Finite interface{ Finite() bool }

// A Poller is a source that sees the same messages again and again.
type Poller interface{ Polls() }

// ErrBusy says that the buffer has no room for a message.
var ErrBusy = errors.New("the buffer is full")

// An Intake is a source's way into the relay. It is safe for concurrent use.
type Intake interface {
	// MaxBodyBytes returns the source's limit, or fallback if the spec sets none.
	MaxBodyBytes(fallback int) int
	// Settings returns the keys that every source has.
	Settings() *settings.Source
	// Offer hands m over, or returns [ErrBusy] at once. After a nil error the
	// relay owns m, and settles ack exactly once, perhaps before Offer returns.
	// A sender that cannot be told anything has a nil ack. If m lives in an
	// arena, that is free again when Offer returns.
	Offer(m *message.Message, ack Ack) error
	// Submit is Offer that waits for room until ctx ends.
	Submit(ctx context.Context, m *message.Message, ack Ack) error
	// Reserve waits for room to read a large body into, until ctx ends.
	Reserve(ctx context.Context, bytes int) (release func(), err error)
	// Reject logs and counts input that cannot become a message, such as a line
	// that is "too_large" or "invalid". With lost set, the relay's exit
	// status will show that not all of its input got through.
	Reject(reason string, lost bool, err error)
	// Bury is Submit for a message that must not be routed, such as one that is
	// "too_large". It is dead-lettered with that reason, and ack is settled before Bury returns.
	Bury(m *message.Message, reason string, why error, ack Ack)
	// NewLane returns a way in for messages that come in runs and take no ack.
	NewLane() Lane
}

// A Lane takes a run of messages at a time and allocates nothing for those that
// end in a [Stream]. It belongs to one goroutine. A source with several lanes
// may route in parallel, and keeps its order by calling Deliver in order.
type Lane interface {
	// Add appends a message to the run and returns it, to be filled in. It
	// borrows body until Deliver returns.
	Add(body []byte) *message.Message
	// Adopt appends a message that the source made itself.
	Adopt(m *message.Message)
	// Route runs filters, transforms and routers. It has no outside effect.
	Route()
	// Deliver writes the run to its streams and queues the rest, waiting for
	// room if need be, and leaves the lane empty.
	Deliver()
}

// An Ack tells a sender what became of its message.
type Ack interface {
	// Settle must not block for long. It reports whether the sender is still there to
	// hear the outcome, and so would send a failed message again.
	Settle(Outcome) bool
}

// A StoredAck wants to know when its message would survive a crash.
type StoredAck interface {
	Ack
	// Stored is called once the message is on disk, before Settle. It must not block.
	Stored()
}

// An Outcome is what became of a message.
type Outcome struct {
	Status Status
	// Err says why it was dead-lettered or failed. It holds no secret.
	Err error
	// Invalid is set if its first dead letter came from a schema.
	Invalid bool
	// Waiting is set, beside the status Failed, if a destination is in an outage.
	Waiting bool
	// Duplicate is set if it was filtered out by dedupe.
	Duplicate bool
	// Accepted is set, beside the status Delivered, if it is only queued or held so far.
	Accepted bool
	// Reply is that of the destination in the source's respond, if it gave one.
	Reply *Reply
}

// Status is the kind of an outcome. Of those that a message's routes reach,
// the greatest counts.
type Status uint8

// Only Failed asks the sender to try again.
const (
	Unrouted Status = iota
	Filtered
	Delivered
	DeadLettered
	Failed
)

func (s Status) String() string {
	return [...]string{"unrouted", "filtered", "delivered", "dead_lettered", "failed"}[s]
}
