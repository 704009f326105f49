package relay

import (
	"context"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
)

// acceptance is the stage that acks a message as soon as it is in memory.
type acceptance struct{}

func (acceptance) Wrap(_ *driver.Host, next intake.Func) intake.Func {
	return func(ctx context.Context, o intake.Offer) error {
		ack := o.Ack
		o.Ack, o.Patience, o.Work = nil, delivery.OnlyCopy, nil
		err := next(ctx, o)
		if err == nil && ack != nil {
			ack.Settle(driver.Outcome{Status: driver.Delivered, Accepted: true})
		}
		return err
	}
}

// A courier is the stage that passes each acceptance back on a goroutine of its
// own. The disk buffer's one writer gives them, and must not wait for dedupe's store.
type courier struct{ running sync.WaitGroup }

func (c *courier) Wrap(h *driver.Host, next intake.Func) intake.Func {
	h.OnClose(func(context.Context) { c.running.Wait() })
	return func(ctx context.Context, o intake.Offer) error {
		if o.Ack != nil {
			o.Ack = carried{c, o.Ack}
		}
		return next(ctx, o)
	}
}

type carried struct {
	by  *courier
	ack driver.Ack
}

func (c carried) Stored() {
	if stored, ok := c.ack.(driver.StoredAck); ok {
		stored.Stored()
	}
}

func (c carried) Settle(o driver.Outcome) bool {
	if !o.Accepted {
		return c.ack.Settle(o)
	}
	c.by.running.Go(func() { c.ack.Settle(o) })
	return true
}
