package driver

import (
	"context"
	"errors"
)

// A ReplySource is a source whose senders wait for what any destination says. Its
// acks are each a [Caller]. Its messages pass the disk buffer by, since they
// would outlive the only one who wants the answer.
type ReplySource interface{ WaitsForReply() }

// A Caller is the [Ack] of such a sender. Only required destinations answer it.
type Caller interface {
	Ack
	// Attend returns the context for a delivery to a destination and its fallbacks.
	Attend(ctx context.Context, destination string) context.Context
	// Hear is told how each delivery ended, and of each route that failed, just before Settle.
	Hear(Result)
}

// A Result is one part of an [Outcome].
type Result struct {
	Destination string
	Reply       *Reply
	// Reason is that of its dead letter, if it needs one. Err is then why, and is not masked.
	Reason string
	Err    error
}

// ErrUnwanted is what Send returns when it has stopped because nobody waits for
// the reply. The delivery is then over, as if the message had been filtered out.
var ErrUnwanted = errors.New("nobody waits for the reply")

// IsFinal reports whether err rules out another attempt, at any destination.
func IsFinal(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Final
}
