package driver

import (
	"context"
	"io"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A Destination takes messages out. It is safe for concurrent use once open. A
// reload opens a new one beside the old, and closes the old when its sends are
// over, so whatever must outlive that belongs in [host.Shared].
type Destination interface {
	// Open claims what is local. It must not need a remote system to be up. An
	// error stops the relay from starting.
	Open(h *Host) error
	// Send makes one attempt, and returns when the receiver has the message or
	// ctx ends. It must not change m, nor use it or ctx afterwards. The reply may be
	// nil. An error that is no [*Error] counts as a failure to connect.
	Send(ctx context.Context, m *message.Message) (*Reply, error)
	// Close is called when no Send is in progress.
	Close() error
}

// RerouteHeader is where a reply names the destinations that its message belongs to.
const RerouteHeader = "X-Hikyaku-Reroute"

// A Reply is what a receiver answered.
type Reply struct {
	Status int
	Header message.Header
	// Body is whole only if the host wants the reply.
	Body []byte
	// Dropped says that the message arrived, but the answer could not be kept whole. Nothing else is set.
	Dropped bool
}

// A Checker can find out, without sending a message, whether its receiver is up.
type Checker interface {
	// Check probes the receiver. Only http uses path, which may be empty.
	Check(ctx context.Context, path string) error
}

// A Slow destination needs more time for an attempt than most, unless the spec says how much.
type Slow interface{ DefaultTimeout() time.Duration }

// A BatchSender can send several messages in one call.
type BatchSender interface {
	// SendBatch is Send for each of msgs, with the error for msgs[i] in errs[i].
	SendBatch(ctx context.Context, msgs []*message.Message, errs []error)
}

// A Merger is a BatchSender whose receiver cannot tell a batch from its messages
// one by one. It is given all that are at hand, with no key batch.
type Merger interface {
	BatchSender
	// KeepsOrder reports whether the messages of one key keep their order within
	// a call, even if part of it fails.
	KeepsOrder() bool
}

// A Borrower reads a message only on the goroutine that calls Send, and keeps at most its body. So does every [Merger].
type Borrower interface{ BorrowsMessages() }

// Batches reports whether an open driver is a [BatchSender]. One that learns that
// only when it opens can deny it, with a method of this name.
func Batches(d io.Closer) bool {
	if chooser, ok := d.(interface{ Batches() bool }); ok {
		return chooser.Batches()
	}
	_, ok := d.(BatchSender)
	return ok
}

// A Stream is a local destination on which order matters, such as a pipe. A
// write that blocks is backpressure, not a fault, so it has no timeout.
type Stream interface {
	BatchSender
	// Sink names what it writes to. Order is kept among streams with one sink.
	Sink() string
	// BodyOnly reports that it reads nothing of a message but the body, so
	// the relay need not add the idempotency header or the attempt's number.
	BodyOnly() bool
}
