package plugin

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// A Destination takes messages out. It must be safe for concurrent use. It may
// also be a [BatchSender].
type Destination interface {
	// Send makes one attempt, and must not change m. [Fail] gives an error its
	// class and tags; any other counts as a failure to connect. The reply may be nil.
	Send(ctx context.Context, m *Message) (*Reply, error)
	Close() error
}

// A BatchSender can send several messages in one call.
type BatchSender interface {
	// SendBatch is Send for each of msgs, with the error for msgs[i] in errs[i].
	SendBatch(ctx context.Context, msgs []*Message, errs []error)
}

// A Reply is what a receiver answered: a Status as in HTTP, a Header and a Body.
type Reply = driver.Reply

// Class is the broad kind of a failed attempt.
type Class = driver.Class

// Unless a tag says otherwise, all but Permanent are retried.
const (
	Transient   = driver.Transient
	RateLimited = driver.RateLimited
	Timeout     = driver.Timeout
	Permanent   = driver.Permanent
)

// An Error is a failed attempt, described for the retry policy. Its RetryAfter is
// how long the receiver asked to be left alone. Its Detail is what the receiver
// said, which goes to logs and dead letters, and not to the sender.
type Error = driver.Error

// Fail returns err with a class, and the tags that retry_on and never_on match.
func Fail(class Class, err error, tags ...string) *Error { return driver.Fail(class, err, tags...) }
