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
	// Admit takes the messages of b in order, and leaves b empty. It settles the ack
	// of each that it takes exactly once, perhaps before it returns. Its error,
	// which is [ErrBusy] or that of ctx, refuses the rest, and b lists their acks.
	// Messages that live in an arena are free again when it returns.
	Admit(ctx context.Context, b *Batch) error
	// Route does ahead what it can of the work of Admit, with no outside effect. So
	// a source can route several batches in parallel, and admit them in order. They can have no acks.
	Route(b *Batch)
	// Reserve waits for room to read a large body into, until ctx ends.
	Reserve(ctx context.Context, bytes int) (release func(), err error)
	// Reject logs and counts input that cannot become a message, such as a line
	// that is "too_large" or "invalid". With lost set, the relay's exit
	// status will show that not all of its input got through.
	Reject(reason string, lost bool, err error)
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
