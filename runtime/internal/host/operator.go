package host

import (
	"context"
	"errors"

	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// ErrNotReloaded marks a reload that left the relay as it was.
var ErrNotReloaded = errors.New("not reloaded")

// An Operator is safe for concurrent use. Its reports and events are not masked.
// What it is given skips dedupe, ordering and the disk buffer.
type Operator interface {
	// DryRun puts m through the routes of a source, or only the one named. It
	// asks models and reads stores, and neither delivers nor writes to a store.
	DryRun(ctx context.Context, source, route string, m *message.Message) (*report.Message, error)
	// Route is DryRun for real.
	Route(ctx context.Context, source, route string, m *message.Message) (*report.Message, error)
	// Send gives m to a destination's chain at once, and dead-letters it if that fails.
	Send(ctx context.Context, destination string, m *message.Message) (*report.Message, error)
	// Replay sends a dead letter, less its attribute dlq, to a destination: the one
	// given, or else the one that it failed at. With neither, it reruns its route.
	Replay(ctx context.Context, letter *message.Message, destination string) (*report.Message, error)
	// Watch calls see, which must not block, for each message of a source, or of
	// all if it is empty. A call may still be under way when stop returns.
	Watch(source string, see func(TailEvent)) (stop func(), err error)
	// Reload reads secrets, variables and certificates again. Its error wraps
	// [ErrNotReloaded], unless the relay is starting or stopping.
	Reload() error
}

// A TailEvent says that a message has come in, or with a report, that it is finished.
type TailEvent struct {
	// Envelope is its wire form. It and Report are shared, and must not be changed.
	Envelope []byte
	Report   *report.Message
}
