// Package host holds what a running relay lends to its parts.
package host

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/stores"
)

// A Host is one part's view of the relay.
type Host struct {
	*Relay
	// Name is the name of the source, destination or route.
	Name string
	// Log names that part in each record.
	Log *slog.Logger
	// Metrics makes series. It is [metric.Off] in a relay without metrics.
	Metrics metric.Registry
	// DeadLetters is set for the endpoint of the dead-letter queue.
	DeadLetters bool
	// WantReply is set for a destination whose replies somebody reads.
	WantReply bool
	// ModelChecks are what a route's routers add for readiness, if it probes models.
	ModelChecks []func() error
}

// Relay is what all parts share. It outlives reloads.
type Relay struct {
	RelayName string
	Logger    *slog.Logger
	Registry  metric.Registry
	Masker    *secret.Masker
	Panics    Panics
	// Work ends when shutdown gives up on the work in hand.
	Work context.Context
	// Stopping ends when the relay has been told to stop, and stops its sources.
	Stopping context.Context
	// Ending ends with Stopping, or when all sources have ended by themselves.
	Ending context.Context
	// Fail shuts the relay down, as a signal would, and makes it exit with an error.
	Fail func(error)
	// State reports how the relay is doing. It may be called once all parts are open.
	State func() State
	// Control is the relay as operators reach it, from then on too.
	Control Operator
	// Tracer is nil in a relay without traces.
	Tracer Tracer
	// Notify, if set, is told of events. It does not block.
	Notify func(Event)

	// PauseStore is set by a journal. BufferPath is the folder of the disk buffer, if there is one.
	PauseStore PauseStore
	BufferPath string

	// Store returns the store with a name, or the default one for "".
	Store func(name string) stores.Store
	// Declared reports whether a destination has the name.
	Declared func(destination string) bool
	// ProbeModels says that readiness depends on each route's ModelChecks.
	ProbeModels bool

	sharing   sync.Mutex // guards shared, whose values may add to the rest as they are made
	mu        sync.Mutex
	held      []io.Closer
	starts    []func() error
	exits     []func()
	closers   []func(context.Context)
	shared    map[any]any
	summaries []*LogSummary
}

// Part returns the view of a part, whose kind is "source", "destination" or the like.
func (r *Relay) Part(kind, name string) *Host {
	return &Host{Relay: r, Name: name, Log: r.Logger.With(kind, name), Metrics: r.Registry}
}

// Shared returns the value that all parts hold under key, calling create for
// the first that asks. A key should have a type of its own package.
func Shared[K comparable, V any](r *Relay, key K, create func() V) V {
	r.sharing.Lock()
	defer r.sharing.Unlock()
	if r.shared == nil {
		r.shared = map[any]any{}
	}
	if _, ok := r.shared[key]; !ok {
		r.shared[key] = create()
	}
	return r.shared[key].(V)
}

// Warnings returns a summary of a warning that may repeat, flushed when the relay ends.
// help tells the operator what to do about it.
func (h *Host) Warnings(msg, help string, period time.Duration) *LogSummary {
	s := Summarise(h.Log.Warn, msg, help, period)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.summaries = append(h.summaries, s)
	return s
}

// FlushLogs writes what the summaries are holding back.
func (r *Relay) FlushLogs() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.summaries {
		s.Flush()
	}
}

// OnStart adds something to do once all parts are open, and only in a relay that runs its sources.
func (r *Relay) OnStart(start func() error) { r.starts = append(r.starts, start) }

// Start runs what OnStart was given, up to the first error.
func (r *Relay) Start() error {
	for _, start := range r.starts {
		if err := start(); err != nil {
			return err
		}
	}
	return nil
}

// OnClose adds something to finish once the last message has, before drivers and stores close.
func (r *Relay) OnClose(finish func(context.Context)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closers = append(r.closers, finish)
}

// Finish runs what OnClose was given, the latest first.
func (r *Relay) Finish(ctx context.Context) {
	r.mu.Lock()
	closers := r.closers
	r.mu.Unlock()
	for _, finish := range slices.Backward(closers) {
		finish(ctx)
	}
}

// OnExit adds something to end after every driver has closed, or if the relay cannot start.
func (r *Relay) OnExit(end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.exits = append(r.exits, end)
}

// Exit runs what OnExit was given.
func (r *Relay) Exit() {
	r.mu.Lock()
	exits := r.exits
	r.mu.Unlock()
	for _, end := range exits {
		end()
	}
}

// Hold names a socket that its source closes when it has run. If the relay cannot start, Abandon closes it.
func (r *Relay) Hold(socket io.Closer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = append(r.held, socket)
}

// Abandon closes what Hold was given.
func (r *Relay) Abandon() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, socket := range r.held {
		_ = socket.Close() // it was never used
	}
}
