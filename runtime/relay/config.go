package relay

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/secretref"
	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/stores"
)

// A Program is a compiled spec.
type Program struct {
	Name     string
	SpecHash string
	Drivers  []string
	// Secrets says where each secret comes from.
	Secrets settings.Map[string]
	// Providers fetch the secrets that are in neither a variable nor a file, by scheme.
	Providers []Provider
	// Describe returns the relay as it is in an environment. It opens nothing.
	Describe func(*Env) Config
}

// A Provider fetches the secrets of one scheme.
type Provider struct {
	Scheme string
	Fetch  secretref.Provider
}

// A Config is a relay's parts, not yet opened. The compiler has checked that
// every name in it refers to something.
type Config struct {
	// Splits is set if a route or a destination has a split.
	Splits       func(*relay, *route, *route, transform.Split) splitter
	Sources      []Source
	Destinations []Destination
	Routes       []Route
	DeadLetter   DeadLetter
	// Stores starts with the default one.
	Stores []Store
	Tables []Table

	Defaults settings.Policy
	Server   settings.Server
	Buffer   settings.Buffer
	Logs     settings.Logs

	// Metrics, if set, makes the registry.
	Metrics func() metric.Registry
	// Admin, if set, serves the admin API.
	Admin Admin
	// Tracing, if set, makes spans.
	Tracing Tracing
	// Disk, if set, opens the buffer.
	Disk func(path string, o segment.Options, log *slog.Logger) (segment.Store, error)
	// Journal, if set, records what happens to each message.
	Journal recorder
	// Notifier, if set, sends alerts.
	Notifier Notifier
}

// A Source is where messages come from.
type Source struct {
	Settings settings.Source
	// Dedupe may be nil.
	Dedupe Deduper
	Driver driver.Source
	// Switch, if set, is for the filters of the source's routes.
	Switch message.Switch
}

// A Store is shared state.
type Store struct {
	Name string
	Open stores.Opener
}

// A Table holds the rows that lookup steps find.
type Table interface {
	// Open loads the rows, at start or on reload. Steps see them once commit is called.
	Open(*host.Relay) (commit func(), err error)
}

// A Destination is where messages can go.
type Destination struct {
	Settings   settings.Destination
	Transforms []transform.Step
	Features   []Feature
	// Concurrency, if set, is the default in place of server.workers.
	Concurrency int
	// A group has members in place of a driver.
	Driver  driver.Destination
	Members []Member
}

// A Member is one endpoint of a group.
type Member struct {
	Name   string
	Driver driver.Destination
}

// A Route takes messages from sources to destinations.
type Route struct {
	Settings   settings.Route
	Filter     message.Condition
	Transforms []transform.Step
	// Routers are tried in order.
	Routers []router.Router
	// MayPick names every destination that it can send to, unless a static router says that.
	MayPick []string
	// SecretTransforms follow Transforms, from the first that may put a secret in
	// the message. What is stored of a message is stored as it was before them.
	SecretTransforms []transform.Step
}

// DeadLetter is where messages are kept that cannot be delivered.
type DeadLetter struct {
	// Named is set if the spec has a dead_letter. Without one, the driver writes to stderr.
	Named    bool
	Settings settings.DeadLetter
	Driver   driver.Destination
	// Stdout and Stderr serve the fallbacks of those names, unless a destination has the name.
	Stdout, Stderr driver.Destination
}

// An Admin is the API for probes and operators.
type Admin interface {
	// Open starts serving.
	Open(*driver.Host) error
	// Reload takes over the token of next, which is not open.
	Reload(next Admin)
	Close() error
	// Probe asks the API of another process, which runs the same relay, whether it is alive.
	Probe() error
}

// Tracing exports spans.
type Tracing interface {
	// Open sets the host's Tracer, and has the host flush it at the end.
	Open(*driver.Host) error
	// Reload takes over the credentials of next, which is not open.
	Reload(next Tracing)
}

// A Notifier sends alerts about the host's events.
type Notifier interface {
	Open(h *driver.Host, destination func(name string) *send.Destination)
}

// ErrRepeat says that a message with the same dedupe key is safe.
var ErrRepeat = errors.New("the message is a repeat")

// A Deduper finds the repeats among a source's messages.
type Deduper interface {
	// Open is given the disk buffer, which may be nil. With polled, each repeat renews its key.
	Open(h *driver.Host, disk segment.Store, polled bool) error
	// Claim takes the key of m, and returns nil if m has none. If another message
	// has the key, it waits for so long, and then returns [driver.ErrBusy].
	Claim(ctx context.Context, m *message.Message, wait time.Duration) (Lease, error)
	// IsRemote reports whether ending a lease waits for a server.
	IsRemote() bool
}

// A Lease is the claim on a dedupe key of a message that is in flight.
type Lease interface {
	// Append adds the record of the key, if the disk buffer keeps it, to those of its message.
	Append([]segment.Append) []segment.Append
	// End keeps the key for its ttl, or frees it.
	End(keep bool)
}
