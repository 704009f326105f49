package history

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/stores"
)

const (
	queueSize   = 4096
	writeShards = 32 // records of one key take one shard, and so keep their order
	writeTries  = 3
)

type routeKey struct{ route, key string }

// A write is a record on its way to the store.
type write struct {
	history *History
	record  stores.CallRecord
	done    chan struct{}
}

// A writer appends records to one store in the background.
type writer struct {
	seed         maphash.Seed
	full, failed metric.Counter
	failures     *host.LogSummary

	mu     sync.Mutex
	queued int
	shards [writeShards][]*write // a shard that is not empty has a goroutine
	byKey  map[routeKey][]*write
}

type writerKey struct{ stores.Store }

func writerOf(h *host.Host, store stores.Store) *writer {
	failures := h.Warnings("history record was not stored", "mend the history's store", 10*time.Second)
	created := false
	w := host.Shared(h.Relay, writerKey{store}, func() *writer {
		created = true
		return &writer{
			seed: maphash.MakeSeed(), byKey: map[routeKey][]*write{}, failures: failures,
			full:   h.Metrics.Counter(metric.HistoryErrors, "queue_full"),
			failed: h.Metrics.Counter(metric.HistoryErrors, "append"),
		}
	})
	if created {
		h.OnClose(func(ctx context.Context) { w.await(ctx, func(*write) bool { return true }) })
	}
	return w
}

// enqueue never blocks: it reports false, and drops rec, if the queue is full.
func (w *writer) enqueue(h *History, rec stores.CallRecord) bool {
	key := routeKey{rec.Route, rec.Key}
	shard := &w.shards[maphash.Comparable(w.seed, key)%writeShards]
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.queued == queueSize {
		w.full.Add(1)
		w.failures.Log("error", "the queue of writes is full")
		return false
	}
	next := &write{h, rec, make(chan struct{})}
	w.queued++
	w.byKey[key] = append(w.byKey[key], next)
	if *shard = append(*shard, next); len(*shard) == 1 {
		host.Go(func() { w.drain(shard, next) })
	}
	return true
}

func (w *writer) drain(shard *[]*write, next *write) {
	for next != nil {
		w.store(next)
		w.mu.Lock()
		close(next.done)
		key := routeKey{next.record.Route, next.record.Key}
		if rest := slices.DeleteFunc(w.byKey[key], func(other *write) bool { return other == next }); len(rest) > 0 {
			w.byKey[key] = rest
		} else {
			delete(w.byKey, key)
		}
		w.queued--
		(*shard)[0], next = nil, nil
		if *shard = (*shard)[1:]; len(*shard) > 0 {
			next = (*shard)[0]
		}
		w.mu.Unlock()
	}
}

// store appends a record. Whatever leaves no record takes its cached decision
// with it, since a later forget could not find that.
func (w *writer) store(next *write) {
	ctx, h, rec := context.Background(), next.history, next.record
	uncache := func(rec stores.CallRecord) { _ = h.route.uncache(ctx, rec) } // it expires anyway
	options := stores.AppendOptions{MaxEntries: h.widestWindow(), TTL: h.Settings.TTL, Dropped: uncache}
	for try := 1; ; try++ {
		err := h.store.Append(ctx, rec.Route, rec.Key, rec, options)
		switch {
		case err == nil:
			return
		case errors.Is(err, stores.ErrForgotten):
		case try < writeTries:
			time.Sleep(backoff.Wait(try, 50*time.Millisecond, time.Second, "none"))
			continue
		default:
			w.failed.Add(1)
			w.failures.Log("id", rec.MsgID, "error", err.Error())
		}
		uncache(rec)
		return
	}
}

// unwritten returns the records of a key that may not be in the store yet, oldest first.
func (w *writer) unwritten(route, key string) (records []stores.CallRecord) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, queued := range w.byKey[routeKey{route, key}] {
		records = append(records, queued.record)
	}
	return records
}

// await returns when the writes now queued that match are over, or ctx is.
func (w *writer) await(ctx context.Context, match func(*write) bool) {
	var waits []chan struct{}
	w.mu.Lock()
	for _, shard := range &w.shards {
		for _, queued := range shard {
			if match(queued) {
				waits = append(waits, queued.done)
			}
		}
	}
	w.mu.Unlock()
	for _, done := range waits {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}
