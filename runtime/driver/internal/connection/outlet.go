package connection

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A message counts as delivered once the kernel has it. So a connection is never
// closed under messages that its peer may still read: a write outlasts its
// attempt, and a connection that is replaced stays open until it is drained.

const (
	// stallLimit is how long a write may be stuck before another connection is tried.
	stallLimit = 20 * time.Second
	// drainWait is how long the peer of a replaced connection may be silent.
	drainWait = 10 * time.Minute
	// closeWait is the same when the destination closes, and goodbyeWait the least that any peer gets.
	closeWait   = 10 * time.Second
	goodbyeWait = time.Second
	// closeLimit bounds the close, however much the peer has to say.
	closeLimit = 2 * time.Minute
)

// An Outlet is safe for concurrent use.
type Outlet struct {
	work     context.Context
	link     Lazy[*Link]
	draining atomic.Bool // only one may be: if the next stalls too, the peer is to blame
	drains   sync.WaitGroup
	closed   context.Context // ends closeWait after Close begins
	endAll   func()
}

// NewOutlet returns one that dials when it is needed. Once work ends, it waits for no peer.
func NewOutlet(work context.Context, dial func(context.Context) (*Link, error)) *Outlet {
	o := &Outlet{work: work}
	o.closed, o.endAll = context.WithCancel(work)
	o.link.Dial, o.link.Disconnect = dial, func(*Link) {}
	return o
}

// Get returns the connection, which is a new one if the last has been stuck for too long.
func (o *Outlet) Get(ctx context.Context) (*Link, error) {
	l, err := o.link.Get(ctx)
	if err != nil || l.stall() < stallLimit || o.draining.Swap(true) {
		return l, err
	}
	o.link.Drop(l)
	o.drains.Go(func() {
		defer o.draining.Store(false)
		l.Finish(o.closed, drainWait)
	})
	return o.link.Get(ctx)
}

// Peek returns the connection if there is one, and does not dial.
func (o *Outlet) Peek() (*Link, bool) { return o.link.Peek() }

// Drop closes a connection that has failed, so that the next Get dials.
func (o *Outlet) Drop(l *Link) {
	o.link.Drop(l)
	if !isClosed(l.closing) || isClosed(l.ended) {
		l.Transport.Close()
	}
}

// Close waits for the peer to read what has been written.
func (o *Outlet) Close() {
	defer o.endAll()
	defer time.AfterFunc(closeWait, o.endAll).Stop()
	ctx, cancel := context.WithTimeout(o.work, closeLimit)
	defer cancel()
	o.link.Disconnect = func(l *Link) { l.Finish(ctx, closeWait) }
	o.link.Close()
	o.drains.Wait()
}
