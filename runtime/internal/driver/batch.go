package driver

import (
	"context"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A Batch is messages that a source hands over together. It belongs to one
// goroutine, and once it has been used again a few times it allocates nothing.
type Batch struct {
	Messages []*message.Message
	// Acks has one for each message, or none if the sender cannot be told anything.
	Acks []Ack
	// Impatient says to refuse a message with [ErrBusy], in place of waiting for room.
	Impatient bool
	// InOrder says that streams must get the messages in order, and after those of the
	// earlier batches with the same subject. Such a batch is never refused.
	InOrder bool
	// Refusal, if set, says why the messages must be dead-lettered and not routed.
	Refusal *Refusal
	// Refused has the acks of the messages that the latest admission did not take.
	Refused []Ack
	// Routed belongs to the relay, which keeps there what it has made of the messages.
	Routed interface{ Reset() }

	arena message.Arena
}

// A Refusal has the reason of a dead letter, such as "too_large".
type Refusal struct {
	Reason string
	Err    error
}

func (r *Refusal) Error() string { return r.Err.Error() }

// Add appends a message and returns it, to be filled in. It borrows body until the batch is admitted.
func (b *Batch) Add(body []byte) *message.Message {
	if len(b.Messages) == 0 {
		b.arena.Reset()
	}
	m := b.arena.New(body)
	b.Messages = append(b.Messages, m)
	return m
}

// Reset leaves b with no messages.
func (b *Batch) Reset() {
	clear(b.Messages)
	clear(b.Acks)
	b.Messages, b.Acks = b.Messages[:0], b.Acks[:0]
	if b.Routed != nil {
		b.Routed.Reset()
	}
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// admitOne hands over a batch of one. ack may be nil.
func admitOne(ctx context.Context, in Intake, m *message.Message, ack Ack, impatient bool, refusal *Refusal) error {
	b := batches.Get().(*Batch)
	defer batches.Put(b)
	b.Messages, b.Impatient, b.Refusal = append(b.Messages, m), impatient, refusal
	if ack != nil {
		b.Acks = append(b.Acks, ack)
	}
	return in.Admit(ctx, b)
}

// Offer hands over the message of a caller, or returns [ErrBusy] at once.
func Offer(in Intake, m *message.Message, ack Ack) error {
	return admitOne(context.Background(), in, m, ack, true, nil)
}

// Submit hands over one message, and waits for room until ctx ends.
func Submit(ctx context.Context, in Intake, m *message.Message, ack Ack) error {
	return admitOne(ctx, in, m, ack, false, nil)
}

// DeadLetter has m dead-lettered for a reason such as "too_large", and returns once ack is settled.
func DeadLetter(in Intake, m *message.Message, reason string, why error, ack Ack) {
	settled := awaitedAck{ack, make(chan struct{})}
	_ = admitOne(context.Background(), in, m, settled, false, &Refusal{reason, why}) // it needs no room
	<-settled.done
}

type awaitedAck struct {
	ack  Ack // may be nil
	done chan struct{}
}

func (a awaitedAck) Settle(o Outcome) bool {
	defer close(a.done)
	return a.ack != nil && a.ack.Settle(o)
}
