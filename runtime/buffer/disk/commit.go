package disk

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
)

const (
	// maxListed is how many entries are indexed from the file at a time.
	maxListed = 4096
	// The file is rewritten when it is large and nearly empty, since that stops all else for a moment.
	compactFrom    = 4 << 20
	compactMaxLive = 16 << 20
)

// A commit is what will be written together.
type commit struct {
	puts     []put
	putBytes int
	marks    []mark
	removed  []*entry
}

// A put is a record to be written. It is told how that went, with no lock held.
type put struct {
	entry   *entry
	record  *spool.Record
	written func(error)
}

type mark struct {
	entry *entry
	spool.Mark
}

// put has r written to q, as e.
func (b *buffer) put(q *queue, e *entry, r *spool.Record, written func(error)) {
	// Numbers follow the clock, so that a search of the file never finds two records with one.
	r.At = time.Now()
	b.seq = max(b.seq+1, uint64(r.At.UnixMicro()))
	r.Ref = spool.Ref{Queue: q.name, Seq: b.seq}
	e.queue, e.seq, e.key, e.at, e.size, e.inOrder = q, r.Seq, r.Key, r.At.UnixNano(), int32(r.Size()), r.InOrder
	b.account(q, 1, int64(e.size))
	b.next.puts, b.next.putBytes = append(b.next.puts, put{e, r, written}), b.next.putBytes+r.Size()
	b.work.Ring()
}

func (b *buffer) remove(e *entry) {
	e.removed, b.next.removed = true, append(b.next.removed, e)
	b.work.Ring()
}

// A writer is the one goroutine that changes the file.
type writer struct {
	*buffer
	failures  *logs.Summary
	owed      spool.Change // the removals of commits that failed
	compacted int64        // about how much the last compaction could not free, such as what is set aside
}

func (b *buffer) write(stop <-chan struct{}) {
	w := writer{buffer: b, failures: b.host.Warnings("the buffer cannot be written", 10*time.Second)}
	chores := time.NewTicker(2 * time.Second)
	defer chores.Stop()
	for {
		w.refill()
		select {
		case <-b.work:
			runtime.Gosched() // whoever can run now may have something to add
			w.commit()
		case <-chores.C:
			w.commit()
			w.compact()
		case <-stop:
			w.commit()
			w.compact()
			if err := b.file.Close(); err != nil {
				b.host.Fail(b.explain(err))
			}
			return
		}
	}
}

func (w *writer) commit() {
	w.mu.Lock()
	c := w.next
	w.next = commit{}
	change := w.owed
	for _, m := range c.marks {
		if !m.entry.removed {
			change.Mark = append(change.Mark, spool.Marked{Seq: m.entry.seq, Mark: m.Mark})
		}
	}
	w.mu.Unlock()
	for _, p := range c.puts {
		change.Put = append(change.Put, p.record)
	}
	for _, e := range c.removed {
		if e.unreadable {
			change.SetAside = append(change.SetAside, e.ref())
		} else {
			change.Remove = append(change.Remove, e.ref())
		}
	}
	if len(change.Put)+len(change.Mark)+len(change.Remove)+len(change.SetAside) > 0 {
		w.settle(&c, w.apply(change))
	}
}

// apply returns the error of change's records. If the volume is full, it is the
// removals that make room, so they get a commit of their own.
func (w *writer) apply(change spool.Change) error {
	w.owed = spool.Change{}
	err := w.file.Apply(&change)
	if err == nil {
		return nil
	}
	if change.Put = nil; len(change.Mark)+len(change.Remove)+len(change.SetAside) > 0 && w.file.Apply(&change) != nil {
		w.owed = spool.Change{Remove: change.Remove, SetAside: change.SetAside}
	}
	w.report(err)
	return fmt.Errorf("the buffer cannot be written: %w", err)
}

func (w *writer) report(err error) {
	if errors.Is(err, spool.ErrDamaged) {
		w.host.Fail(w.explain(err))
	} else if err != nil {
		w.failures.Log("error", w.explain(err).Error())
	}
}

// settle brings the index up to date with c, whose records have failed if err is set.
func (w *writer) settle(c *commit, err error) {
	var accepted []driver.Ack
	for _, p := range c.puts {
		p.written(err)
	}
	w.mu.Lock()
	for _, e := range c.removed {
		w.account(e.queue, -1, -int64(e.size))
		e.queue.forget(e)
	}
	for _, p := range c.puts {
		e, q := p.entry, p.entry.queue
		if err != nil {
			w.account(q, -1, -int64(e.size))
			continue
		}
		q.behind = q.behind || q.indexed >= q.window
		if e.waiter != nil && (q.behind || w.feeding.Err() != nil) { // its turn is far off
			accepted, e.waiter = append(accepted, e.waiter), nil
		}
		if q.behind {
			continue
		}
		if e.message != nil && w.cached+int64(e.size) <= maxCachedBytes {
			w.cached += int64(e.size)
		} else {
			e.message = nil
		}
		q.index(e)
	}
	w.freed.Wake()
	w.mu.Unlock()
	for _, ack := range accepted {
		ack.Settle(acceptance)
	}
}

// refill indexes more of each queue that has room.
func (w *writer) refill() {
	for _, q := range w.queues { // only this goroutine changes what is read here
		if !q.behind || q.indexed+maxListed > q.window {
			continue
		}
		list, err := w.file.List(spool.Ref{Queue: q.name, Seq: q.last}, maxListed)
		if err != nil {
			w.report(err)
			return
		}
		w.mu.Lock()
		for _, o := range list {
			q.index(&entry{queue: q, seq: o.Seq, key: o.Key, at: o.At.UnixNano(), size: int32(o.Size), marks: o.Marks, inOrder: o.InOrder})
		}
		q.behind = len(list) == maxListed
		w.mu.Unlock()
		w.work.Ring()
	}
}

func (w *writer) compact() {
	w.mu.Lock()
	live := w.bytes
	w.mu.Unlock()
	if size := w.file.Size(); size > max(compactFrom, w.compacted*2) && live < min(size/8, compactMaxLive) {
		w.report(w.file.Compact())
		w.compacted = w.file.Size() - 2*live
	}
}
