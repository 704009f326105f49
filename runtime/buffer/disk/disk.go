// Package disk is the buffer that survives a crash.
//
// A message is written before it is routed, and removed once it has an outcome
// other than failed. Writes and removals that come together share one commit.
// Memory holds an index of the oldest messages and the bodies of those being
// worked on; the rest are read as their turn comes.
package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/runtime/internal/core"
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/wake"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	// The most that may wait for a commit, and how long a caller waits to join that.
	maxPending      = 1024
	maxPendingBytes = 8 << 20
	pendingWait     = 5 * time.Second
	// maxCachedBytes bounds the messages that are kept so as not to be read back.
	maxCachedBytes = 8 << 20
)

// New returns the buffer, not yet open.
func New() core.Disk {
	return &buffer{queues: map[spool.Queue]*queue{}, holds: map[string]*hold{}, work: wake.NewBell()}
}

type buffer struct {
	host     *host.Host
	relay    core.Relay
	settings settings.Buffer
	file     *spool.File
	holds    map[string]*hold // by destination

	// feeding ends when nothing more is to be started. Drain waits for feeders.
	feeding     context.Context
	stopFeeding context.CancelFunc
	feeders     sync.WaitGroup

	mu     sync.Mutex // guards what follows, and every queue and entry
	queues map[spool.Queue]*queue
	seq    uint64
	queued int   // messages, but for held ones
	bytes  int64 // of all
	cached int64
	next   commit
	work   wake.Bell      // rings for the next commit
	freed  wake.Broadcast // after each
}

func (b *buffer) Open(h *host.Host, r core.Relay, s settings.Buffer, destinations []settings.Destination) (err error) {
	b.host, b.relay, b.settings = h, r, s
	b.feeding, b.stopFeeding = context.WithCancel(h.Stopping)
	if info, err := os.Stat(s.Path); err == nil && info.Size() == 0 {
		h.Log.Warn("the buffer's file is empty; if it was cut short, its messages are gone", "path", s.Path)
	}
	if b.file, err = spool.Open(s.Path, *s.Sync); err != nil {
		return b.explain(err)
	}
	usage, err := b.file.Usage()
	if err != nil {
		return b.explain(err)
	}
	for name, u := range usage {
		q := b.queue(name)
		b.account(q, u.Count, u.Bytes)
		q.behind, b.seq = true, max(b.seq, u.Last)
		h.Log.Info("backlog found", "queue", string(name), "messages", u.Count, "bytes", u.Bytes)
	}
	for _, d := range destinations {
		// A stream must keep its order, and a deadline ends the wait. Their
		// deliveries wait in memory, while the messages stay in their source's queue.
		to := r.Destination(d.Name)
		if d.Hold != nil || to.Waits && !to.IsStream() && d.Deadline == 0 {
			held := newHold(b, to, d.Hold.Limit(to.HasDeadLetter))
			held.explicit = d.Hold != nil
			b.holds[d.Name], to.Gates[delivery.Hold], to.HeldSince = held, held.gate, held.since
		}
	}
	b.gauge(metric.QueueDepth, func() int64 { return int64(b.queued) })
	b.gauge(metric.DiskBytes, func() int64 { return b.bytes })
	h.OnDrain(b.drain)
	return nil
}

func (b *buffer) gauge(d *metric.Desc, read func() int64, labels ...string) {
	b.host.Metrics.GaugeFunc(d, func() float64 {
		b.mu.Lock()
		defer b.mu.Unlock()
		return float64(read())
	}, labels...)
}

// explain names the file in err, and the way out.
func (b *buffer) explain(err error) error {
	path := b.settings.Path
	switch {
	case errors.Is(err, spool.ErrDamaged):
		err = fmt.Errorf("%w. It has been left as it is. To recover, run `hikyakuc buffer export %s > saved.jsonl`, "+
			"move the file away, and run `hikyakuc dlq replay --path saved.jsonl`", err, path)
	case errors.Is(err, syscall.ENOSPC):
		err = fmt.Errorf("%w. What it holds is safe; free some space on its volume", err)
	}
	return fmt.Errorf("buffer %s: %w", path, err)
}

// queue returns the queue with a name. It is for set-up.
func (b *buffer) queue(name spool.Queue) *queue {
	if b.queues[name] == nil {
		b.queues[name] = newQueue(name)
	}
	return b.queues[name]
}

func (b *buffer) Start() {
	for name, q := range b.queues {
		switch source, destination := name.Owner(); {
		case q.feed != nil:
		case destination != "" && b.relay.Destination(destination) != nil:
			b.holdRest(b.relay.Destination(destination))
		default:
			q.feed = func() { b.buryAll(q, fmt.Errorf("the relay no longer has %q", source+destination)) }
		}
		b.feeders.Go(q.feed)
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		b.write(stop)
	}()
	b.host.OnClose(func(ctx context.Context) {
		close(stop)
		select {
		case <-stopped:
		case <-ctx.Done():
		}
	})
}

// holdRest sends what was held for a destination that no longer has a hold.
func (b *buffer) holdRest(to *delivery.Destination) {
	maxAge := time.Nanosecond // what fails now is dead-lettered
	if to.Waits {
		maxAge = new(settings.Hold).Limit(to.HasDeadLetter)
	}
	newHold(b, to, maxAge)
}

// drain finishes the backlog if the sources ended by themselves. If the relay
// was told to stop, that stays for the next start.
func (b *buffer) drain() {
	b.mu.Lock()
	for b.bytes > 0 && b.wait(b.feeding) == nil { //nolint:revive // wait is the body
	}
	b.mu.Unlock()
	b.stopFeeding()
	b.feeders.Wait()
}

// wait lets go of the lock until after the next commit, or until ctx ends.
func (b *buffer) wait(ctx context.Context) error {
	freed := b.freed.Next()
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-freed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *buffer) account(q *queue, count int, bytes int64) {
	if q.count, b.bytes = q.count+count, b.bytes+bytes; !q.held {
		b.queued += count
	}
}

// load returns e's message. One that cannot be read is set aside, and a file
// that cannot be read stops the relay.
func (b *buffer) load(e *entry) (from delivery.Provenance, ok bool) {
	err := b.file.Read(e.ref(), func(r spool.Record) (err error) {
		from = delivery.Provenance{Route: r.Route, Key: r.Key, BeforeSecrets: r.BeforeSecrets}
		if from.Message, err = message.ParseRecord(r.Message); err != nil {
			return fmt.Errorf("%w: %w", spool.ErrUnreadable, err)
		}
		return nil
	})
	if errors.Is(err, spool.ErrUnreadable) {
		b.host.Log.Error("an unreadable message was set aside in the file", "path", b.settings.Path, "queue", string(e.queue.name), "error", err)
		b.mu.Lock()
		defer b.mu.Unlock()
		e.unreadable = true
		b.remove(e)
	} else if err != nil {
		b.host.Fail(b.explain(err))
	}
	return from, err == nil
}

// buryAll is the feeder of a queue whose source or destination is no longer in the spec.
func (b *buffer) buryAll(q *queue, why error) {
	_, destination := q.name.Owner()
	for b.feeding.Err() == nil {
		b.mu.Lock()
		e := q.ready.pop()
		b.mu.Unlock()
		if e == nil {
			q.await(b.feeding, nil)
		} else if from, ok := b.load(e); ok {
			b.bury(e, delivery.Item{Hop: delivery.Hop{Destination: destination, Outcome: delivery.Permanent, Err: why}}, from)
		}
	}
}

// bury turns e into a dead letter, or leaves it for another time.
func (b *buffer) bury(e *entry, it delivery.Item, from delivery.Provenance) {
	_, destination := e.queue.name.Owner()
	err := b.relay.Bury(destination, it, from)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.remove(e)
	} else {
		b.retry(e, rerunWait, rerunLimit)
	}
}

// retry makes e ready again after a backoff.
func (b *buffer) retry(e *entry, base, limit time.Duration) {
	e.tries++
	time.AfterFunc(backoff.Wait(int(e.tries), base, limit, "equal"), func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		e.queue.push(e)
	})
}
