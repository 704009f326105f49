// Package intake is how an optional feature stands between a source and its routes.
package intake

import (
	"context"
	"hash/fnv"
	"io"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An Offer is a message on its way in.
type Offer struct {
	Message *message.Message
	// Ack may be nil.
	Ack driver.Ack
	// Caller is the source's own ack, if the source is a [driver.Asker].
	Caller driver.Caller
	// Patient says to wait for room, in place of returning [driver.ErrBusy].
	Patient bool
	// Patience says what its deliveries do in an outage.
	Patience delivery.Patience
	// Work, if set, ends when its source no longer wants it delivered.
	Work context.Context
	// Polled says that its source will offer it again and again.
	Polled bool
	// InOrder says that streams must get the message before any that is offered later.
	InOrder bool
	// Key, unless it is 0, stands for the message's ordering key. The ack then
	// waits for best-effort deliveries too.
	Key uint64
	// Followed says that later messages of its key are waiting for it.
	Followed bool
	// Admitted says that it has had its wait for room, and cannot be refused.
	Admitted bool
	// Progress is set if it comes from disk. It is then refused with a
	// [*Stalled], even if patient, where it would hold up other messages.
	Progress Progress
}

// Progress outlives a crash. It knows which of a message's deliveries are over;
// a route's own dead letter counts as one to the destination "".
type Progress interface {
	Done(route, destination string) bool
	Mark(route, destination string)
}

// Stalled refuses a message because a destination that is not answering has its share of memory.
type Stalled struct {
	// Name is the same for all messages that wait for the same thing.
	Name string
	// Eased reports whether it is worth offering the message again.
	Eased func() bool
}

func (s *Stalled) Error() string { return s.Name + " is not answering" }

// KeyOf returns the [Offer.Key] of a message of a source. It is the same in every release.
func KeyOf(m *message.Message, s *settings.Ordering) uint64 {
	var key string
	switch {
	case s == nil && m.Sent != nil && m.Sent.Key != nil: // a broker's own key keeps its order by default
		key = "key\x00" + string(m.Sent.Key)
	case !s.IsOn():
	case s.Key.IsSet():
		if text, err := s.Key.Render(m); err == nil {
			key = text
		}
	default:
		natural, _ := m.Attributes.Get("ordering_key")
		key = natural.Text()
	}
	if key == "" {
		return 0
	}
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, m.Source+"\x00"+key) // a hash takes all
	return max(hash.Sum64(), 1)
}

// A Func takes an offer, with the contract of [driver.Intake.Offer].
type Func func(ctx context.Context, o Offer) error

// A Stage sees the messages of one source before its routes do.
type Stage interface {
	// Wrap returns what takes offers and passes them on to next.
	Wrap(h *driver.Host, next Func) Func
}
