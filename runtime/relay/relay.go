package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hikyakuc/hikyakuc/internal/version"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The most that a relay with a disk buffer works on at once.
const (
	windowJobs  = 4096
	windowBytes = 24 << 20
)

// A relay is a running [Config].
type relay struct {
	*host.Relay
	config      Config // as at the start
	server      settings.Server
	buffer      *buffer
	graph       *graph
	sources     []*source
	stores      []namedStore
	localStores atomic.Pointer[[]localStore] // replaced, never changed
	shadows     shadows
	tail        tail
	script      *script   // nil unless all its sources come to an end
	reloads     *reloader // nil if it is offline
	// inUse is held for reading by what an operator asks, and for good once the relay closes.
	inUse sync.RWMutex

	// Shutdown ends Work shortly before the grace period does, which leaves a
	// moment to dead-letter what it interrupted. Those writes use lastChance.
	lastChance context.Context
	failure    context.Context // ends with the first reason to stop with an error
	fail       context.CancelCauseFunc

	endInput, stopSources, cancelWork, cancelAll context.CancelFunc

	started, draining atomic.Bool
	lost              atomic.Int64 // pieces of input that got nowhere, unknown to their sender
}

func newRelay(name string, c Config, log *slog.Logger, masker *secret.Masker) *relay {
	r := &relay{config: c, server: c.Server.WithDefaults(), buffer: newBuffer(memoryLimits(c))}
	r.Relay = &host.Relay{RelayName: name, Logger: log, Registry: metric.Off, Masker: masker, State: r.state, Control: operator{r}}
	r.Store, r.ProbeModels = r.store, c.Server.Readiness.Models
	r.Declared = func(name string) bool { return r.graph.byName[name] != nil }
	r.localStores.Store(new([]localStore))
	if c.Metrics != nil {
		r.Registry = c.Metrics()
	}
	r.failure, r.fail = context.WithCancelCause(context.Background())
	r.Fail, r.script = r.failWith, newScript(r)
	r.lastChance, r.cancelAll = context.WithCancel(context.Background())
	r.Work, r.cancelWork = context.WithCancel(r.lastChance)
	r.Stopping, r.stopSources = context.WithCancel(r.Work)
	r.Ending, r.endInput = context.WithCancel(r.Stopping)
	if c.Disk == nil {
		r.Registry.GaugeFunc(metric.QueueDepth, func() float64 { return float64(r.buffer.depth()) })
	}
	return r
}

func (r *relay) hasDeadLetter() bool { return r.config.DeadLetter.Named }

// failWith stops the relay. A script whose output has closed has only given up.
func (r *relay) failWith(err error) {
	if r.script != nil && errors.Is(err, syscall.EPIPE) {
		r.script.giveUp(err)
		return
	}
	r.fail(err)
}

// memoryLimits returns the bounds on the messages that are in memory.
func memoryLimits(c Config) settings.Buffer {
	s := c.Buffer.WithDefaults()
	if c.Disk != nil {
		s.Size, s.MaxBytes = min(s.Size, windowJobs), min(s.MaxBytes, windowBytes)
	}
	return s
}

// serve opens the relay, runs it until its sources have ended and its messages
// are finished, and returns its exit status.
func (r *relay) serve() int {
	if err := r.open(); err != nil {
		r.Exit()
		r.Logger.Error("relay cannot start", "error", err)
		return exitInfrastructure
	}
	r.started.Store(true)
	r.Logger.Info("relay started", "relay", r.RelayName, "version", version.Version)
	if r.config.Disk != nil {
		r.config.Disk.Start()
	}
	var running sync.WaitGroup
	for _, s := range r.sources {
		running.Go(func() {
			if err := s.driver.Run(r.Stopping, s); err != nil {
				r.Fail(fmt.Errorf("source %q: %w", s.name, err))
			}
		})
	}
	running.Wait()
	r.endInput()
	r.Drain()
	return r.exitStatus(r.close())
}

// openRoutes opens all that comes after intake.
func (r *relay) openRoutes() (err error) {
	c := &r.config
	if c.Tracing != nil {
		if err := c.Tracing.Open(r.Part("server", "traces")); err != nil {
			return fmt.Errorf("traces: %w", err)
		}
	}
	for _, s := range c.Stores {
		store, err := r.openStore(s)
		if err != nil {
			return err
		}
		r.addStore(s.Name, store)
	}
	if r.graph, err = r.openGraph(); err != nil {
		return err
	}
	if c.Notifier != nil {
		if err := c.Notifier.Open(r.Part("server", "notify"), lent{r}); err != nil {
			return err
		}
	}
	if c.Disk != nil {
		if err := r.openDisk(); err != nil {
			return err
		}
	}
	r.graph.findStreams()
	for _, s := range c.Sources {
		r.sources = append(r.sources, newSource(r, s))
	}
	return nil
}

func (r *relay) openDisk() error {
	var destinations []settings.Destination
	for _, d := range r.config.Destinations {
		s := d.Settings
		s.Deadline = cmp.Or(s.Deadline, r.config.Defaults.Deadline)
		destinations = append(destinations, s)
	}
	return r.config.Disk.Open(r.Part("server", "buffer"), lent{r}, r.config.Buffer.WithDefaults(), destinations)
}

func (r *relay) open() error {
	if err := r.openRoutes(); err != nil {
		return err
	}
	for _, s := range r.sources {
		if err := s.driver.Open(s.host); err != nil {
			return fmt.Errorf("source %q: %w", s.name, err)
		}
	}
	if err := r.Start(); err != nil {
		return err
	}
	if admin := r.config.Admin; admin != nil {
		if err := admin.Open(r.Part("server", "admin")); err != nil {
			return fmt.Errorf("admin API: %w", err)
		}
	}
	return nil
}

// close waits for the work in hand, and closes every part.
func (r *relay) close() error {
	r.inUse.Lock() // for good
	r.buffer.awaitEmpty()
	r.endInput()
	r.shadows.await(r.cancelWork)
	ctx, cancel := context.WithTimeout(r.lastChance, r.server.ShutdownGrace)
	defer cancel()
	r.Finish(ctx)
	err := r.graph.close()
	r.Exit()
	for _, s := range r.stores {
		err = errors.Join(err, s.Close())
	}
	if r.config.Admin != nil {
		err = errors.Join(err, r.config.Admin.Close())
	}
	return err
}
