package message

import (
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxKeptBytes stops one large body from pinning its memory for good.
const maxKeptBytes = 1 << 20

// An Arena lends memory to a run of messages and to all that is made from
// them, so that a steady stream allocates nothing. The zero Arena is ready for
// [Arena.Reset]. It belongs to one goroutine.
type Arena struct {
	seconds, nanoseconds int64 // the Unix time of the latest message
	id                   ulid

	// envelopesOnly says that what is rendered from its messages may outlive them.
	envelopesOnly bool

	bytes      []byte
	messages   slab[Message]
	docs       slab[value.Doc]
	headers    slab[Field]
	attributes slab[value.Member]
}

// Reset takes back everything lent, and reads the clock for the next run.
func (a *Arena) Reset() {
	if a.envelopesOnly { // it may be idle for long, and must keep no body alive
		clear(a.messages.all[:a.messages.used])
		clear(a.docs.all[:a.docs.used])
	} else {
		now := time.Now()
		a.seconds, a.nanoseconds = now.Unix(), int64(now.Nanosecond())
		a.id = newULID(now)
	}
	if a.bytes = a.bytes[:0]; cap(a.bytes) > maxKeptBytes {
		a.bytes = nil
	}
	a.messages.reset()
	a.docs.reset()
	a.headers.reset()
	a.attributes.reset()
}

// New returns a message that is good until the next [Arena.Reset], and that
// borrows body for as long.
func (a *Arena) New(body []byte) *Message {
	a.id = a.id.next()
	a.nanoseconds++ // a journal tells messages with one id apart by their times
	m := a.newMessage()
	*m = Message{}
	m.ReceivedAt = time.Unix(a.seconds, a.nanoseconds).UTC()
	m.ulid, m.body, m.arena = a.id, body, a
	return m
}

// Envelope returns a copy of m, which must not be borrowed, to be edited until the next
// [Arena.Reset]. Its body, and whatever is rendered from it, stay good after that.
// An arena that makes envelopes makes no other messages.
func (a *Arena) Envelope(m *Message) *Message {
	a.envelopesOnly = true
	c := a.newMessage()
	*c = *m
	c.arena = a
	if c.doc != nil && !c.doc.Covers(nil) {
		c.doc = nil
	}
	return c
}

// Bytes lends n bytes, as their last user left them.
func (a *Arena) Bytes(n int) []byte {
	if n > cap(a.bytes)-len(a.bytes) {
		a.bytes = make([]byte, 0, 2*(len(a.bytes)+n))
	}
	a.bytes = a.bytes[:len(a.bytes)+n]
	return a.bytes[len(a.bytes)-n : len(a.bytes) : len(a.bytes)]
}

func (a *Arena) render(render Render, m *Message) ([]byte, error) {
	free := a.bytes[len(a.bytes):]
	out, err := render(free, m)
	if cap(out) == cap(free) {
		a.bytes = a.bytes[:len(a.bytes)+len(out)]
	} else { // out has moved to the heap; make room for the rest of the run
		a.bytes = make([]byte, 0, min(2*(cap(a.bytes)+len(out)), maxKeptBytes))
	}
	return out[:len(out):len(out)], err
}

// A nil Arena takes what follows from the heap.

func (a *Arena) newMessage() *Message {
	if a == nil {
		return new(Message)
	}
	return &a.messages.take(1)[0]
}

func (a *Arena) newDoc() *value.Doc {
	if a == nil {
		return new(value.Doc)
	}
	d := &a.docs.take(1)[0]
	d.Reset()
	return d
}

func (a *Arena) fields(n int) []Field {
	if a == nil {
		return make([]Field, 0, n)
	}
	return a.headers.take(n)[:0]
}

func (a *Arena) members(n int) []value.Member {
	if a == nil {
		return make([]value.Member, 0, n)
	}
	return a.attributes.take(n)[:0]
}

// A slab hands out pieces of one array, as their last users left them. When
// that runs out it starts a larger one, so it soon fits a whole run.
type slab[T any] struct {
	all  []T
	used int
}

func (s *slab[T]) reset() { s.used = 0 }

func (s *slab[T]) take(n int) []T {
	if s.used+n > len(s.all) {
		s.all, s.used = make([]T, 2*(len(s.all)+n)), 0
	}
	s.used += n
	return s.all[s.used-n : s.used : s.used]
}
