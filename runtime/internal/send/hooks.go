package send

import (
	"context"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// ShadowHeader marks the copy that a shadow gets.
const ShadowHeader = "X-Hikyaku-Shadow"

// Hooks are set before a destination's first round.
type Hooks struct {
	// Limiter, if set, paces its attempts.
	Limiter Limiter
	// Pack is set for a destination that takes batches.
	Pack Packer
	// OnOutage hears of each item that an outage fails. With refused, the receiver
	// has turned the relay away and has never taken a message.
	OnOutage func(it *Item, since time.Time, refused bool)
	// OnRecovery hears that an outage has ended.
	OnRecovery func()
}

// A Limiter is a rate limit.
type Limiter interface {
	// Delay returns how long an attempt would now wait.
	Delay() time.Duration
	// IsFull reports whether a new one would allow no more.
	IsFull() bool
	// Wait returns when an attempt may be made. Unless ctx has ended, its error
	// says that this would be after the deadline.
	Wait(ctx context.Context) error
}

// A Packer makes one message of many, for an endpoint that has no batches of
// its own. It leaves out msgs[i] if it sets errs[i], and returns nil if it leaves out all.
type Packer func(msgs []*message.Message, errs []error) *message.Message
