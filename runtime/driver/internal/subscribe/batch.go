package subscribe

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// MaxBatch is how many messages a [Batch] should have at most, so that they stay in the processor's cache.
const MaxBatch = 128

// A Batch gathers messages that go into the relay together. They cost no memory
// of their own unless they have to wait. It belongs to one goroutine.
type Batch struct {
	session  *Session
	messages driver.Batch
	settlers []Settler
}

// NewBatch returns an empty batch.
func (s *Session) NewBatch() *Batch { return &Batch{session: s} }

// Len returns how many messages have been added.
func (b *Batch) Len() int { return len(b.settlers) }

// Add returns a message to fill in, which borrows body until Submit returns. The body must be within the session's limit.
func (b *Batch) Add(body []byte, settler Settler) *message.Message {
	b.settlers = append(b.settlers, settler)
	return b.messages.Add(body)
}

// Submit hands the messages over, waiting for room, and leaves b empty. It returns the
// settlers of the messages that ctx cut off, and calls each of the others once.
func (b *Batch) Submit(ctx context.Context) (unsent []Settler) {
	s, n := b.session, len(b.settlers)
	if n == 0 {
		return nil
	}
	s.fed.Store(true)
	s.enter(n)
	receipts := make([]receipt, n)
	for i, settler := range b.settlers {
		receipts[i] = receipt{s, settler}
		b.messages.Acks = append(b.messages.Acks, &receipts[i])
	}
	clear(b.settlers)
	b.settlers = b.settlers[:0]

	refused := b.messages.Acks
	if ctx.Err() == nil {
		_ = s.Intake.Admit(ctx, &b.messages) // the error is that of ctx
		refused = b.messages.Refused
	}
	for _, ack := range refused {
		unsent = append(unsent, ack.(*receipt).settler)
		s.leave()
	}
	b.messages.Reset()
	return unsent
}
