package files

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/records"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	batchBytes    = 128 << 10
	batchMessages = 512
	// retryPause is how long a file rests before it is read again from a message that failed.
	retryPause = 5 * time.Second
)

// An outbox holds the messages of one input that are yet to be handed over.
type outbox struct {
	batch  driver.Batch
	bodies []byte
	file   *file
	marks  []mark // after each message
}

func (s *source) emit(ctx context.Context, in *input, r record) {
	o := &s.out
	if len(o.bodies)+len(r.text) > cap(o.bodies) || len(o.marks) == batchMessages {
		s.flush(ctx)
		o.bodies = slices.Grow(o.bodies, max(batchBytes, len(r.text)))
	}
	o.bodies = append(o.bodies, r.text...)
	body := slices.Clip(o.bodies[len(o.bodies)-len(r.text):])
	if s.settings.Format != "envelope" {
		s.describe(o.batch.Add(body), in, r)
	} else if m, err := message.ParseWire(body); err == nil {
		o.batch.Messages = append(o.batch.Messages, m)
	} else {
		s.reject(in, &records.BadRecord{Line: r.line, Reason: "is no envelope: " + err.Error()})
		return
	}
	o.file, o.marks = in.file, append(o.marks, r.after)
}

func (s *source) describe(m *message.Message, in *input, r record) {
	m.Subject = in.subject
	if s.readsLines() {
		m.Sniff(message.SniffText)
	} else {
		m.SetContentType(message.TypeJSON)
	}
	m.SetAttribute("line", value.Int(int64(r.line)))
	if in.subject != "" {
		m.SetAttribute("file.path", value.String(in.subject))
	}
	if in.file != nil {
		in.file.ID.Name(m, r.number)
	}
}

// flush hands over what emit has made. It must come before another input has its turn.
func (s *source) flush(ctx context.Context) {
	o := &s.out
	if len(o.marks) > 0 {
		if s.positions != nil {
			acks := make([]ack, len(o.marks))
			for i, after := range o.marks {
				acks[i].file, acks[i].after = o.file, after
				o.batch.Acks = append(o.batch.Acks, &acks[i])
			}
			o.file.unfinished = append(o.file.unfinished, acks)
		}
		o.batch.InOrder = true
		s.unlocked(func() { _ = s.in.Admit(ctx, &o.batch) }) // it refuses no batch that is in order
	}
	o.bodies, o.marks = o.bodies[:0], o.marks[:0]
}

// An ack is the outcome of one message of a file.
type ack struct {
	file    *file
	after   mark
	outcome atomic.Uint32
}

const (
	pending uint32 = iota
	finished
	failed
)

func (a *ack) Stored() { a.outcome.CompareAndSwap(pending, finished) }

func (a *ack) Settle(o driver.Outcome) bool {
	if o.Status != driver.Failed {
		a.Stored()
	} else if a.outcome.CompareAndSwap(pending, failed) {
		a.file.failed.Store(true)
	}
	return true
}

// countFinished returns how many acks at the start of a batch are finished.
func countFinished(acks []ack) (n int) {
	for n < len(acks) && acks[n].outcome.Load() == finished {
		n++
	}
	return n
}

// advance moves f.Finished up to the first message that is not, and reports whether it has moved.
func (f *file) advance() bool {
	before, left := f.Finished, f.unfinished[:0]
	wasWhole := false
	for _, acks := range f.unfinished {
		n := countFinished(acks)
		isWhole := n == len(acks)
		if len(left) == 0 && n > 0 {
			f.Finished = acks[n-1].after
		}
		switch {
		case len(left) == 0 && isWhole:
		case len(left) == 0:
			left = append(left, acks[n:])
		case isWhole && wasWhole: // behind a slow message, only the last mark of a finished run is kept
			last := left[len(left)-1]
			last[len(last)-1].after = acks[n-1].after
		default:
			left = append(left, acks)
		}
		wasWhole = isWhole
	}
	clear(f.unfinished[len(left):])
	f.unfinished = left
	return f.Finished != before
}

// rewind has a file read again from its first failed message, once no other is in flight.
func (s *source) rewind(f *file, now time.Time) {
	if f.retryAt.IsZero() {
		f.retryAt = now.Add(retryPause)
	}
	if now.Before(f.retryAt) {
		return
	}
	for _, acks := range f.unfinished {
		for i := range acks {
			if acks[i].outcome.Load() == pending {
				return
			}
		}
	}
	f.advance()
	f.stopReading()
	f.reached = f.Finished
	f.joined = joined{}
	f.unfinished = nil
	f.retryAt = time.Time{}
	f.due, f.ended, f.Exhausted = true, false, false
	f.failed.Store(false)
}
