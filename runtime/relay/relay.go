package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/internal/version"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A relay is a running [Config].
type relay struct {
	*host.Relay
	config Config // as at the start
	server settings.Server
	buffer *buffer
	// The pipeline, from its way in to its way out.
	sources      []*source
	noSource     *source // of an operator's message for a destination, and of one whose source has left the spec
	table        atomic.Pointer[table]
	destinations []*destination
	byName       map[string]*destination
	deadLetters  *deadLetters
	queues       []*queue
	clients      []client // in the order of endpointsOf
	// active counts the deliveries in memory that are not finished.
	active atomic.Int64

	disk       segment.Store   // nil if the buffer is in memory
	attached   map[string]bool // the logs that have a queue
	diskFaults *host.LogSummary

	stores      []namedStore
	localStores atomic.Pointer[[]localStore] // replaced, never changed
	leases      sync.Map                     // of sources, by context
	shadows     shadows
	tail        tail
	journal     recorder  // may be nil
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
	// These follow the contexts Ending and Stopping, for paths that ask often.
	isEnding, isStopping atomic.Bool
	lost                 atomic.Int64 // pieces of input that got nowhere, unknown to their sender
}

func newRelay(name string, c Config, log *slog.Logger, masker *secret.Masker) *relay {
	r := &relay{config: c, server: c.Server.WithDefaults(), byName: map[string]*destination{}, attached: map[string]bool{}}
	r.buffer = newBuffer(r)
	r.Relay = &host.Relay{RelayName: name, Logger: log, Registry: metric.Off, Masker: masker, State: r.state, Control: operator{r}}
	r.Store, r.ProbeModels = r.storeNamed, c.Server.Readiness.Models
	r.Declared = func(name string) bool { return r.byName[name] != nil }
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
	r.Registry.GaugeFunc(metric.QueueDepth, func() float64 { return float64(r.buffer.depth()) })
	return r
}

// hasDeadLetter reports whether dead letters have a place other than the log.
func (r *relay) hasDeadLetter() bool { return r.config.DeadLetter.Named || r.config.Journal != nil }

// failWith stops the relay. A script whose output has closed has only given up.
func (r *relay) failWith(err error) {
	if r.script != nil && errors.Is(err, syscall.EPIPE) {
		r.script.giveUp(err)
		return
	}
	r.fail(err)
}

// serve opens the relay, runs it until its sources have ended and its messages
// are finished, and returns its exit status.
func (r *relay) serve() int {
	if err := r.start(); err != nil {
		r.Logger.Error("relay cannot start", "error", err, "help", "mend what the error names, and start the relay again")
		return exitInfrastructure
	}
	return r.work()
}

// start opens the relay. If it cannot, it lets go of what it has opened.
func (r *relay) start() error {
	if err := r.open(); err != nil {
		r.cancelAll()
		for _, q := range r.queues {
			q.close()
		}
		r.Abandon()
		r.Finish(r.lastChance)
		_ = r.release() // the first error says more
		return err
	}
	r.reclaimKeys()
	r.started.Store(true)
	return nil
}

// work is serve for a relay that has started.
func (r *relay) work() int {
	r.Logger.Info("relay started", "relay", r.RelayName, "version", version.Version)
	r.recall() // which begins on the backlog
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
	return r.exitStatus(r.close())
}

// openRoutes opens all that comes after intake.
func (r *relay) openRoutes() error {
	for _, t := range r.config.Tables {
		commit, err := t.Open(r.Relay)
		if err != nil {
			return err
		}
		commit()
	}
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
	if c.Disk != nil {
		if err := r.openDisk(); err != nil {
			return err
		}
	}
	if r.journal = c.Journal; r.journal != nil {
		if err := r.journal.open(r); err != nil {
			return err
		}
	}
	if err := r.openPipeline(); err != nil {
		return err
	}
	r.followStops()
	return nil
}

func (r *relay) openPipeline() error {
	clients, err := r.openClients()
	if err != nil {
		return err
	}
	r.addDestinations(clients)
	r.addDeadLetters(clients[""])
	table, err := r.openTable(&r.config)
	if err != nil {
		return err
	}
	r.table.Store(table)
	if notifier := r.config.Notifier; notifier != nil {
		notifier.Open(r.Part("server", "notify"), func(name string) *send.Destination { return r.byName[name].Destination })
	}
	if err := r.addSources(); err != nil {
		return err
	}
	if r.disk != nil {
		r.adoptStrayLogs()
	}
	return nil
}

// followStops tells the queues of each step of a shutdown.
func (r *relay) followStops() {
	context.AfterFunc(r.Ending, func() {
		r.isEnding.Store(true)
		for _, q := range r.queues {
			q.hurry()
		}
	})
	context.AfterFunc(r.Stopping, func() {
		r.isStopping.Store(true)
		r.recall()
		r.buffer.wake()
	})
	context.AfterFunc(r.Work, r.recall)
	context.AfterFunc(r.lastChance, r.recall)
}

// recall has each queue look again at what may stay in it.
func (r *relay) recall() {
	for _, q := range r.queues {
		q.recall()
	}
}

// isFeeding reports whether deliveries are taken from the disk.
func (r *relay) isFeeding() bool { return r.started.Load() && r.Stopping.Err() == nil }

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
	r.endInput()
	r.awaitIdle()
	for _, q := range r.queues {
		q.close()
	}
	ctx, cancel := context.WithTimeout(r.lastChance, r.server.ShutdownGrace)
	defer cancel()
	r.Finish(ctx)
	err := r.release()
	if r.config.Admin != nil {
		err = errors.Join(err, r.config.Admin.Close())
	}
	return err
}

// release closes the destinations, the disk and the stores.
func (r *relay) release() error {
	err := r.closeClients()
	if r.disk != nil {
		err = errors.Join(err, r.disk.Close())
	}
	r.Exit()
	for _, s := range r.stores {
		err = errors.Join(err, s.Close())
	}
	return err
}

// awaitIdle returns when no delivery is left in memory. If the sources have ended
// by themselves, the backlog on disk is finished too. Shadows get only a moment.
func (r *relay) awaitIdle() {
	var giveUpShadows *time.Timer
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		var onDisk int64
		if r.disk != nil && r.isFeeding() {
			onDisk, _ = r.disk.Bytes()
		}
		active := r.active.Load()
		if onDisk+active == 0 {
			break
		}
		if onDisk == 0 && active == r.shadows.count.Load() && giveUpShadows == nil {
			giveUpShadows = time.AfterFunc(shadowGrace, r.cancelWork)
			defer giveUpShadows.Stop()
		}
		time.Sleep(pause)
	}
}
