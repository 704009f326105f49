package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/version"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

// A relay is a running [Config].
type relay struct {
	*host.Relay
	server  settings.Server
	buffer  *buffer
	graph   *graph
	sources []*source
	stores  []namedStore
	admin   Admin

	// Shutdown ends Work shortly before the grace period does, which leaves a
	// moment to dead-letter what it interrupted. Those writes use lastChance.
	lastChance context.Context
	cancelWork context.CancelFunc
	cancelAll  context.CancelFunc

	failure  chan error // the first reason to stop with an error
	draining atomic.Bool
	lost     atomic.Int64 // pieces of input that got nowhere, unknown to their sender
}

func newRelay(name string, c Config, log *slog.Logger, masker *secret.Masker) *relay {
	r := &relay{server: c.Server.WithDefaults(), admin: c.Admin, failure: make(chan error, 1)}
	r.Relay = &host.Relay{RelayName: name, Logger: log, Registry: metric.Off, Masker: masker, Fail: r.fail, State: r.state}
	r.Store, r.ProbeModels = r.store, c.Server.Readiness.Models
	r.Declared = func(name string) bool { return r.graph.byName[name] != nil }
	if c.Metrics != nil {
		r.Registry = c.Metrics()
	}
	r.lastChance, r.cancelAll = context.WithCancel(context.Background())
	r.Work, r.cancelWork = context.WithCancel(r.lastChance)
	r.buffer = newBuffer(c.Buffer.WithDefaults())
	r.Registry.GaugeFunc(metric.QueueDepth, func() float64 { return float64(r.buffer.depth()) })
	return r
}

func (r *relay) fail(err error) {
	select {
	case r.failure <- err:
	default:
	}
}

// run opens the relay, runs it to its end and returns its exit status.
func (r *relay) run(c Config, signals <-chan os.Signal) int {
	defer r.cancelAll()
	if err := r.open(c); err != nil {
		r.Logger.Error("relay cannot start", "error", err)
		return exitInfrastructure
	}
	r.Logger.Info("relay started", "relay", r.RelayName, "version", version.Version)

	intake, stopIntake := context.WithCancel(context.Background())
	defer stopIntake()
	drained := r.runSources(intake)

	var failure error
	select {
	case <-drained:
	case failure = <-r.failure:
		r.Logger.Error("relay is stopping", "error", failure)
	case s := <-signals:
		r.Logger.Info("relay is stopping", "signal", s.String())
	}
	r.draining.Store(true)
	stopIntake()
	defer time.AfterFunc(r.server.ShutdownGrace-r.server.ShutdownGrace/50, r.cancelAll).Stop()
	finished := r.await(drained, signals)
	if finished {
		failure = errors.Join(failure, r.close())
	}
	return r.exitStatus(finished, failure)
}

type namedStore struct {
	name string
	stores.Store
}

func (r *relay) store(name string) stores.Store {
	return r.stores[max(slices.IndexFunc(r.stores, func(s namedStore) bool { return s.name == name }), 0)].Store
}

// openRoutes opens all that comes after intake.
func (r *relay) openRoutes(c Config) (err error) {
	for _, s := range c.Stores {
		store, err := s.Open(r.RelayName, r.Logger.With("store", s.Name))
		if err != nil {
			return fmt.Errorf("store %q: %w", s.Name, err)
		}
		r.stores = append(r.stores, namedStore{s.Name, store})
	}
	r.graph, err = r.openGraph(c)
	return err
}

func (r *relay) open(c Config) error {
	if err := r.openRoutes(c); err != nil {
		return err
	}
	for _, s := range c.Sources {
		src := newSource(r, s)
		if err := s.Driver.Open(src.host); err != nil {
			return fmt.Errorf("source %q: %w", s.Settings.Name, err)
		}
		r.sources = append(r.sources, src)
	}
	if r.admin != nil {
		if err := r.admin.Open(r.Part("server", "admin")); err != nil {
			return fmt.Errorf("admin API: %w", err)
		}
	}
	return nil
}

// runSources returns a channel that closes when every source has ended and
// every message is finished.
func (r *relay) runSources(ctx context.Context) <-chan struct{} {
	var running sync.WaitGroup
	for _, s := range r.sources {
		running.Go(func() {
			if err := s.driver.Run(ctx, s); err != nil {
				r.fail(fmt.Errorf("source %q: %w", s.name, err))
			}
		})
	}
	drained := make(chan struct{})
	go func() {
		running.Wait()
		r.buffer.awaitEmpty()
		close(drained)
	}()
	return drained
}

// await gives the work in hand its grace period, which a second signal cuts
// short, and reports whether all of it came to an end.
func (r *relay) await(drained <-chan struct{}, signals <-chan os.Signal) bool {
	margin := min(r.server.ShutdownGrace/5, time.Second)
	select {
	case <-drained:
		return true
	case <-signals:
	case <-time.After(r.server.ShutdownGrace - margin):
	}
	r.Logger.Warn("cancelling unfinished deliveries", "messages", r.buffer.depth())
	r.cancelWork()
	select {
	case <-drained:
		return true
	case <-time.After(margin * 9 / 10):
		return false
	}
}

func (r *relay) close() error {
	r.Finish(r.lastChance)
	err := r.graph.close()
	for _, s := range r.stores {
		err = errors.Join(err, s.Close())
	}
	if r.admin != nil {
		err = errors.Join(err, r.admin.Close())
	}
	if err != nil {
		r.Logger.Error("closing failed", "error", err)
	}
	return err
}

func (r *relay) exitStatus(finished bool, failure error) int {
	r.FlushLogs()
	select {
	case late := <-r.failure: // it came with, or after, the end of the last source
		r.Logger.Error("relay failed", "error", late)
		failure = late
	default:
	}
	switch lost := r.lost.Load(); {
	case !finished:
		r.Logger.Error("the grace period ended with messages unfinished", "messages", r.buffer.depth())
		return exitIncomplete
	case failure != nil:
		return exitInfrastructure
	case lost > 0:
		r.Logger.Error("some input did not get through; see the errors above", "count", lost)
		return exitIncomplete
	}
	r.Logger.Info("relay stopped")
	return exitOK
}
