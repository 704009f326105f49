package connection

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// ErrGone says that a link ended or was replaced before a write began. Another can take the write.
var ErrGone = errors.New("the connection has ended")

var errStalled = errors.New("the peer has not yet taken an earlier message")

// maxLate bounds the writes that a link remembers.
const maxLate = 256

var seed = maphash.MakeSeed()

// A Transport is a connection of one protocol.
type Transport interface {
	// Write sends one message, however long that takes.
	Write(frame []byte) error
	// Discard copies the peer's messages to w until the connection ends, and returns why it did.
	Discard(w io.Writer) error
	// Goodbye says that nothing follows. It returns when the peer has shown that it
	// has read everything, when ended is closed or when ctx ends.
	Goodbye(ctx context.Context, ended <-chan struct{})
	Close() error
}

// A Link is a connection whose input is thrown away, which is how its end is noticed.
type Link struct {
	Transport Transport

	turn    chan struct{} // held while writing
	closing chan struct{}
	finish  sync.Once
	ended   chan struct{}
	err     error // why it ended

	active activity

	mu   sync.Mutex
	late []*write // those that outlasted their attempts, until the next attempts have heard; the newest is last
}

type write struct {
	key   string
	sum   uint64 // of the frame, set once it is late
	began time.Time
	done  chan struct{}
	err   error
}

// activity notes when bytes last moved.
type activity struct{ at atomic.Int64 }

func (a *activity) note() { a.at.Store(time.Now().UnixNano()) }

func (a *activity) Write(p []byte) (int, error) {
	a.note()
	return len(p), nil
}

// NewLink takes over a connection.
func NewLink(t Transport) *Link {
	l := &Link{Transport: t, turn: make(chan struct{}, 1), closing: make(chan struct{}), ended: make(chan struct{})}
	l.active.note()
	go func() {
		l.err = cmp.Or(t.Discard(&l.active), io.EOF)
		close(l.ended)
	}()
	return l
}

// Ended is closed when the connection has ended.
func (l *Link) Ended() <-chan struct{} { return l.ended }

// Err returns why the connection ended, or nil.
func (l *Link) Err() error {
	if isClosed(l.ended) {
		return l.err
	}
	return nil
}

// Silence returns how long nothing has been written or heard.
func (l *Link) Silence() time.Duration { return time.Since(time.Unix(0, l.active.at.Load())) }

// stall returns how long a write that outlasted its attempt has been under way, or 0.
func (l *Link) stall() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.late); n > 0 && !isClosed(l.late[n-1].done) {
		return time.Since(l.late[n-1].began)
	}
	return 0
}

// remember keeps a write for its message's next attempt, which may never come.
func (l *Link) remember(w *write, frame []byte) {
	w.sum = maphash.Bytes(seed, frame)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.late = append(l.late, w); len(l.late) > maxLate {
		l.late = slices.Delete(l.late, 0, 1)
	}
}

// earlier returns the write of an earlier attempt at the same message, or nil.
func (l *Link) earlier(key string, frame []byte) *write {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.late {
		if w.key == key && w.sum == maphash.Bytes(seed, frame) {
			return w
		}
	}
	return nil
}

func (l *Link) forget(w *write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.late = slices.DeleteFunc(l.late, func(other *write) bool { return other == w })
}

// Write returns when the kernel has the frame of the message with an idempotency
// key. If ctx ends first the write goes on, since cutting it short would cost the
// connection and all that waits in it. The message's next attempt then waits for that write.
func (l *Link) Write(ctx context.Context, key string, frame []byte) error {
	if w := l.earlier(key, frame); w != nil {
		select {
		case <-w.done:
			l.forget(w)
			return w.err
		case <-ctx.Done():
			return l.waitEnded(ctx)
		}
	}
	select {
	case l.turn <- struct{}{}:
	case <-l.closing:
		return ErrGone
	case <-ctx.Done():
		return l.waitEnded(ctx)
	}
	if isClosed(l.closing) || isClosed(l.ended) {
		<-l.turn
		return ErrGone
	}
	if ctx.Err() != nil {
		<-l.turn
		return l.waitEnded(ctx)
	}
	w := &write{key: key, began: time.Now(), done: make(chan struct{})}
	go func() {
		w.err = l.Transport.Write(frame)
		l.active.note()
		close(w.done)
		<-l.turn
	}()
	select {
	case <-w.done:
		return w.err
	case <-ctx.Done():
		l.remember(w, frame)
		return ctx.Err()
	}
}

// waitEnded returns the error of an attempt that only waited. That is no failure of a peer that merely pauses.
func (l *Link) waitEnded(ctx context.Context) error {
	if !driver.TimedOut(ctx) {
		return ctx.Err()
	}
	return &driver.Error{Class: driver.Timeout, Local: l.stall() < stallLimit, Err: errStalled}
}

// Finish closes l once its peer has read everything, or has been silent for
// patience, or ctx ends.
// Whatever a peer sends to a closed socket resets it, and loses what it has yet to read.
func (l *Link) Finish(ctx context.Context, patience time.Duration) {
	l.finish.Do(func() {
		defer l.Transport.Close()
		close(l.closing)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go l.cancelOnSilence(ctx, cancel, patience)
		select {
		case l.turn <- struct{}{}:
			l.Transport.Goodbye(ctx, l.ended)
		case <-l.ended:
		case <-ctx.Done():
		}
	})
}

func (l *Link) cancelOnSilence(ctx context.Context, cancel func(), patience time.Duration) {
	defer cancel()
	for left := max(patience-l.Silence(), goodbyeWait); left > 0; left = patience - l.Silence() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(left):
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
