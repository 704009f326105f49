package host

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A Tracer makes spans. Names and the keys among attrs, which alternate with
// their values, lack the prefix "hikyaku.".
type Tracer interface {
	// Message starts the span of a message, and notes it in m.Trace.
	Message(ctx context.Context, m *message.Message) (context.Context, Span)
	// Start starts a span below that of ctx, if any.
	Start(ctx context.Context, name string, attrs ...any) (context.Context, Span)
}

// A Span is one step of a trace.
type Span interface {
	// Inject makes the trace headers of m name this span.
	Inject(m *message.Message)
	// End is called once. The error is not masked yet.
	End(err error, attrs ...any)
}

// An Event is something that an alert may be sent about. Its error is masked.
type Event struct {
	Kind                            string
	Destination, Endpoint           string
	Route, Reason, Error, MessageID string
	// Optional says that only a rule that names its kind wants it.
	Optional bool
}
