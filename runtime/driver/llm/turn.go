package llm

import (
	"context"
	"errors"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// A callerRef is a caller, as the attempts for one destination and its fallbacks see it.
type callerRef struct {
	*caller
	destination string
}

type callerRefKey struct{}

// A turn is one attempt's chance to write a caller's stream. The first to write keeps it.
type turn struct {
	callerRef
	ended chan struct{}
	whole bool // all of its answer has gone out
}

// errOvertaken stops an attempt whose destination is already speaking, as with a hedge.
var errOvertaken = errors.New("another attempt is answering")

// write sends events. It drops them if another destination is speaking, since this one's delivery still counts.
func (t *turn) write(events []byte, last bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return driver.ErrUnwanted
	}
	if t.speaker == nil {
		t.speaker = t
	}
	switch {
	case t.speaker.destination != t.destination:
	case t.speaker != t:
		return errOvertaken
	case t.send(events) != nil:
		return driver.ErrUnwanted
	default:
		t.whole = last
	}
	return nil
}

// leader returns the attempt that speaks for t's destination, if any does.
func (t *turn) leader() *turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.speaker == nil || t.speaker.destination != t.destination {
		return nil
	}
	return t.speaker
}

// follow waits for t, and returns the error of an attempt that it overtook.
// Succeeding any sooner would have the relay cancel t.
func (t *turn) follow(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-t.ended:
	}
	if t.whole || t.waiting.Err() != nil {
		return driver.ErrUnwanted
	}
	return broken(errors.New("another attempt began the answer"))
}
