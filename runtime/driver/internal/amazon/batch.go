package amazon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	maxEntries = 10
	// maxCallBytes is what every queue, topic and bus takes in a call. A larger message goes alone.
	maxCallBytes = 256 << 10
	// maxMessageBytes is what none of them takes more than.
	maxMessageBytes = 1 << 20
	// maxCalls is how many calls a batch with no order to keep makes at once.
	maxCalls = 4
)

// errUnanswered is the outcome of an entry until the service has said otherwise.
var errUnanswered = driver.Fail(driver.Transient, errors.New("the answer left the message out"), "5xx")

// An Entry is a message, as a request of type T.
type Entry[T any] struct {
	Request T
	Size    int
	// Target is where it goes, if that can differ. Group is set if order must be kept within it.
	Target, Group string

	Reply *driver.Reply
	Err   error
}

// A Sender has the methods Send and SendBatch, for a service that takes ten entries in a call and answers for each.
type Sender[T any] struct {
	// Prepare makes the entry of a message.
	Prepare func(m *message.Message) (*Entry[T], error)
	// Call sends entries of one target. It sets the Reply and Err of those that
	// the answer has, or returns the error of the whole call.
	Call func(ctx context.Context, entries []*Entry[T]) error
}

// Send implements [driver.Destination].
func (s *Sender[T]) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	e := s.prepare(m)
	if e.Err == nil {
		_ = s.call(ctx, []*Entry[T]{e}) // e has the error too
	}
	return e.Reply, e.Err
}

// SendBatch implements [driver.BatchSender].
func (s *Sender[T]) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	entries, ordered := make([]*Entry[T], len(msgs)), false
	for i, m := range msgs {
		entries[i] = s.prepare(m)
		ordered = ordered || entries[i].Group != ""
	}
	if ordered {
		s.inOrder(ctx, intoCalls(entries), holds{})
	} else {
		s.together(ctx, intoCalls(entries))
	}
	for i, e := range entries {
		errs[i] = e.Err
	}
}

func (s *Sender[T]) prepare(m *message.Message) *Entry[T] {
	e, err := s.Prepare(m)
	if err != nil {
		return &Entry[T]{Err: err}
	}
	if e.Size > maxMessageBytes {
		e.Err = invalidMessage(fmt.Errorf("the message has %d bytes as it would be sent, and the service takes at most 1MiB", e.Size))
	}
	return e
}

// intoCalls keeps the order of each target's entries, and leaves out those that have failed.
func intoCalls[T any](entries []*Entry[T]) (calls [][]*Entry[T]) {
	type place struct{ index, bytes int }
	last := map[string]place{}
	for _, e := range entries {
		if e.Err != nil {
			continue
		}
		p, ok := last[e.Target]
		if !ok || len(calls[p.index]) == maxEntries || p.bytes+e.Size > maxCallBytes {
			p, calls = place{index: len(calls)}, append(calls, nil)
		}
		calls[p.index], last[e.Target] = append(calls[p.index], e), place{p.index, p.bytes + e.Size}
	}
	return calls
}

func (s *Sender[T]) together(ctx context.Context, calls [][]*Entry[T]) {
	var running sync.WaitGroup
	slots := make(chan struct{}, maxCalls)
	for _, entries := range calls {
		slots <- struct{}{}
		running.Go(func() {
			s.inOrder(ctx, [][]*Entry[T]{entries}, nil)
			<-slots
		})
	}
	running.Wait()
}

// holds has the failure, by target and group, that later entries wait behind.
type holds map[[2]string]error

// inOrder makes one call at a time. Behind an entry that may be retried, the
// rest of its group share its error, so that they are retried after it.
func (s *Sender[T]) inOrder(ctx context.Context, calls [][]*Entry[T], held holds) {
	for _, entries := range calls {
		entries = slices.DeleteFunc(entries, func(e *Entry[T]) bool {
			e.Err = held[[2]string{e.Target, e.Group}]
			return e.Err != nil
		})
		if len(entries) == 0 {
			continue
		}
		if err := s.call(ctx, entries); len(entries) > 1 && isInvalid(Code(err)) && !driver.Classify(err).Refusal { // perhaps only one is at fault
			s.inOrder(ctx, slices.Collect(slices.Chunk(entries, 1)), held)
			continue
		}
		for _, e := range entries {
			if unit := [2]string{e.Target, e.Group}; held[unit] != nil {
				e.Err = cmp.Or(e.Err, held[unit])
			} else if e.Group != "" && e.Err != nil && driver.Classify(e.Err).Class != driver.Permanent {
				held[unit] = e.Err
			}
		}
	}
}

func (s *Sender[T]) call(ctx context.Context, entries []*Entry[T]) error {
	for _, e := range entries {
		e.Err = errUnanswered
	}
	err := s.Call(ctx, entries)
	if err != nil {
		for _, e := range entries {
			e.Err = err
		}
	}
	return err
}

// EntryID returns the id in a call of the entry with an index.
func EntryID(index int) *string { return new(strconv.Itoa(index)) }

// Answer records what the service said of the entry with an id.
func Answer[T any](entries []*Entry[T], id *string, reply *driver.Reply, err error) {
	for i, e := range entries {
		if id != nil && *id == strconv.Itoa(i) {
			e.Reply, e.Err = reply, err
		}
	}
}
