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
	// Pause stops or resumes the sends of a destination, or of one of its keys.
	Pause(p Pause, on bool) error
	// KeyState says what is known of the key of p. It may ask the database of a table.
	KeyState(ctx context.Context, p Pause) KeyState
	// Pauses returns those in force.
	Pauses() []Pause
	// Backlogs says how each destination is doing.
	Backlogs() []Backlog
}

// ErrNoDestination marks a name that the spec lacks.
var ErrNoDestination = errors.New("there is no destination")

// A Pause is of a whole destination, or with a key, of one of its customers.
type Pause struct {
	Destination string `json:"destination"`
	Key         string `json:"key,omitempty"`
}

// A KeyState tells a customer's key from a mistyped one.
type KeyState struct {
	// Messages is the number that wait for it.
	Messages int
	// HasRow says that the destination's table has it, and NoRow that the table lacks it.
	// Neither is set if there is no table, or if that cannot be read.
	HasRow bool
	NoRow  error
}

// A PauseStore keeps pauses for all replicas.
type PauseStore interface {
	Pauses(context.Context) ([]Pause, error)
	SetPause(ctx context.Context, p Pause, on bool) error
}

// A Backlog is what waits for a destination, or for one of its keys.
type Backlog struct {
	Name string `json:"name,omitempty"`
	Key  string `json:"key,omitempty"`
	// State is ok, failing or paused.
	State      string  `json:"state"`
	Messages   int     `json:"backlog"`
	OldestWait float64 `json:"oldest_wait_seconds"`
	Error      string  `json:"error,omitempty"`
	// Keys are those that are failing or paused.
	Keys []Backlog `json:"keys,omitempty"`
}

// A TailEvent says that a message has come in, or with a report, that it is finished.
type TailEvent struct {
	// Envelope is its wire form. It and Report are shared, and must not be changed.
	Envelope []byte
	Report   *report.Message
}
