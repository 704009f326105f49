package journal

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	// maxQueuedBytes bounds the changes that wait. New entries may use three
	// quarters of it, so that those which were let in can be completed.
	maxQueuedBytes = 64 << 20
	changeBytes    = 200
	// A group is written after groupPeriod, or once it has groupBytes.
	groupPeriod = 200 * time.Millisecond
	groupBytes  = 2 << 20
)

// A queue holds the changes that are not written yet.
type queue struct {
	bell    host.Bell
	dropped metric.Counter
	drops   *host.LogSummary

	mu      sync.Mutex
	changes []event.Change
	bytes   int64 // of those, and of the group that is being written
	waiters []*waiter
}

// A waiter hears how the next write ends. That includes its change, if it has one.
type waiter struct {
	change *event.Change
	done   chan error
}

func (q *queue) open(h *host.Host) {
	q.bell, q.dropped = host.NewBell(), h.Metrics.Counter(droppedEntries)
	q.drops = h.Warnings("the journal is behind, and drops entries", "mend the journal's database, or write less with bodies: failed", 10*time.Second)
}

func sizeOf(c *event.Change) int64 {
	size := int64(changeBytes + len(c.Error) + len(c.Detail))
	if c.Message != nil {
		size += c.Message.Size()
	}
	if c.Letter != nil {
		size += c.Letter.Message.Size()
	}
	if c.Attempt != nil {
		size += int64(len(c.Attempt.Answer))
	}
	return size
}

// Record is part of [event.Journal].
func (j *Journal) Record(c event.Change) {
	if checkLetter(&c) != nil { // it is only a copy
		c.Letter = nil
	}
	q, size, limit := &j.queue, sizeOf(&c), int64(maxQueuedBytes)
	if c.Message != nil {
		limit -= limit / 4
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case c.Entry.Dropped && c.Letter == nil:
	case q.bytes >= limit:
		c.Entry.Dropped = c.Entry.Dropped || c.Message != nil
		q.dropped.Add(1)
		q.drops.Log()
	default:
		q.changes = append(q.changes, c)
		if q.bytes += size; q.bytes >= groupBytes {
			q.bell.Ring()
		}
	}
}

// Keep is part of [event.Journal].
func (j *Journal) Keep(ctx context.Context, c event.Change) error {
	if err := checkLetter(&c); err != nil {
		return err
	}
	return j.queue.await(ctx, &c)
}

// checkLetter finds a dead letter that cannot be encoded, which would fail its whole group.
func checkLetter(c *event.Change) (err error) {
	if c.Letter != nil {
		_, err = message.AppendRecord(nil, c.Letter.Message)
	}
	return err
}

// flush returns when all that has been recorded is written.
func (j *Journal) flush(ctx context.Context) error { return j.queue.await(ctx, nil) }

func (q *queue) await(ctx context.Context, c *event.Change) error {
	w := &waiter{c, make(chan error, 1)}
	q.mu.Lock()
	q.waiters = append(q.waiters, w)
	q.mu.Unlock()
	q.bell.Ring()
	select {
	case err := <-w.done:
		return err
	case <-ctx.Done():
		q.mu.Lock()
		defer q.mu.Unlock()
		q.waiters = slices.DeleteFunc(q.waiters, func(other *waiter) bool { return other == w })
		return ctx.Err()
	}
}

// writeGroups runs until ctx ends. Changes that are not written are tried again, less those of waiters.
func (j *Journal) writeGroups(ctx context.Context) {
	q, failures := &j.queue, j.host.Metrics.Counter(writeErrors)
	tick := time.NewTicker(groupPeriod)
	defer tick.Stop()
	var spare []event.Change
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-q.bell:
		}
		q.mu.Lock()
		changes, waiters := q.changes, q.waiters
		q.changes, q.waiters = spare, nil
		q.mu.Unlock()

		left, err := j.writeAll(ctx, changes, waiters)
		for _, w := range waiters {
			w.done <- err
		}
		if err == nil {
			spare = changes[:0]
			continue
		}
		q.mu.Lock()
		q.changes, spare = append(left, q.changes...), nil
		q.mu.Unlock()
		failures.Add(1)
		j.faults.Log("error", err)
		_ = backoff.Sleep(ctx, groupPeriod) // the loop sees the end of ctx
	}
}

// writeAll writes changes in groups, the last with those of waiters, and returns the changes that it could not write.
// A bound on each group keeps a failed try cheap, and lets a database with little room take part of a backlog.
func (j *Journal) writeAll(ctx context.Context, changes []event.Change, waiters []*waiter) (left []event.Change, _ error) {
	for {
		n, bytes := 0, int64(0)
		for ; n < len(changes) && bytes < 2*groupBytes; n++ {
			bytes += sizeOf(&changes[n])
		}
		group, isLast := changes[:n], n == len(changes)
		for _, w := range waiters {
			if isLast && w.change != nil {
				group = append(group, *w.change)
			}
		}
		if err := j.write(ctx, group); err != nil {
			return changes, err
		}
		clear(group)
		j.queue.mu.Lock()
		j.queue.bytes -= bytes
		j.queue.mu.Unlock()
		changes = changes[n:]
		if isLast {
			return nil, nil
		}
	}
}
