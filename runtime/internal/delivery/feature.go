package delivery

import (
	"context"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// ShadowHeader marks the copy that a shadow gets.
const ShadowHeader = "X-Hikyaku-Shadow"

// A Feature adds something optional to a destination, before its first delivery.
type Feature func(h *host.Host, d *Destination)

// A Gate has the contract of [Destination.Start]. It may keep an item back, and
// passes it on with [Destination.StartBelow].
type Gate func(ctx context.Context, it *Item, done func())

// A Layer is the place of a gate.
type Layer int

// An item meets the gates in this order.
const (
	Delay Layer = iota
	Hold
	Batch
	layers
)

// Hooks are what features set.
type Hooks struct {
	Gates [layers]Gate
	// Sequence sees what has passed the gates. If it reports true, it has taken that
	// over, and passes it on with [Destination.Launch] when its turn comes.
	Sequence func(items []*Item, done func()) bool
	// Spread sends items to the endpoints of a group, with [Destination.Attempt].
	Spread func(ctx context.Context, p *Parcel, items []*Item)
	// Pace waits for the turn of one attempt. Unless ctx has ended, its error
	// says that the turn would come after the deadline.
	Pace func(ctx context.Context) error
	// NewPacker is called for each parcel of a destination that takes batches.
	NewPacker func() Packer
	// HeldSince returns when the oldest delivery on disk began to wait, or the zero time.
	HeldSince func() time.Time
	// OnOutage hears of each item that an outage fails. With refused, the receiver
	// has turned the relay away and has never taken a message.
	OnOutage func(it *Item, since time.Time, refused bool)
	// OnRecovery hears that an outage has ended.
	OnRecovery func()
}

// A Packer makes one message of many, for an endpoint that has no batches of
// its own. It is safe for concurrent use, and gives all its messages one id.
// It leaves out msgs[i] if it sets errs[i], and returns nil if it leaves out all.
type Packer func(msgs []*message.Message, errs []error) *message.Message

// Provenance says where an item came from, for as long as it may have to wait.
type Provenance struct {
	Route string
	// Key stands for its ordering key, or is 0.
	Key uint64
	// Message is what may be stored of it. With BeforeSecrets, it lacks the
	// route's transforms from the first that uses a secret.
	Message       *message.Message
	BeforeSecrets bool
}

// Fork returns a parcel of copies of items, for another goroutine to attempt
// within the present hop. It takes over p's slot, if that has one.
func (p *Parcel) Fork(items []*Item) *Parcel {
	fork := &Parcel{Probe: p.Probe, pack: p.pack, slot: p.slot}
	p.slot = nil
	for _, it := range items {
		fork.Items = append(fork.Items, &Item{Message: it.Message.Clone(), sent: it.sent.Clone(), Standing: it.Standing, Hop: Hop{Destination: it.Hop.Destination}})
	}
	return fork
}

// Join adds to it what became of its copy in a fork. A success stands.
func (it *Item) Join(fork *Item, first bool) {
	attempts := it.Hop.Attempts + fork.Hop.Attempts
	if first || !it.Hop.Outcome.Succeeded() {
		it.Hop, it.Reply = fork.Hop, fork.Reply
	}
	it.Hop.Attempts = attempts
}
