// Package intake is how an optional feature stands between a source and its routes.
package intake

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// An Offer is a message on its way in.
type Offer struct {
	Message *message.Message
	// Ack may be nil.
	Ack driver.Ack
	// Patient says to wait for room, in place of returning [driver.ErrBusy].
	Patient bool
	// InOrder says that streams must get the message before any that is offered later.
	InOrder bool
}

// A Func takes an offer, with the contract of [driver.Intake.Offer].
type Func func(ctx context.Context, o Offer) error

// A Stage sees the messages of one source before its routes do.
type Stage interface {
	// Wrap returns what takes offers and passes them on to next.
	Wrap(h *driver.Host, next Func) Func
}
