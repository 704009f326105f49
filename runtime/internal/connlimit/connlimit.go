// Package connlimit keeps callers from using up a relay's descriptors.
//
// All listeners together may have half of them, so that destinations and files
// still get theirs. At that limit a new connection takes the place of the one
// that has been idle longest, and waits if none is idle.
package connlimit

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// retryEvery is how often a connection that waits looks for a place.
const retryEvery = 10 * time.Millisecond

// A Limit is a number of connections that some listeners share.
type Limit struct {
	size    int
	waiting atomic.Int32

	mu   sync.Mutex
	open map[*Conn]struct{}
}

// New returns a limit of size connections.
func New(size int) *Limit { return &Limit{size: size, open: map[*Conn]struct{}{}} }

var shared = sync.OnceValue(func() *Limit { return New(Descriptors() / 2) })

// Listen binds a TCP address for a source or a destination.
func Listen(h *host.Host, address string) (net.Listener, error) { return shared().Listen(h, address) }

// Listen binds a TCP address whose connections count against l. Each is a [*Conn].
func (l *Limit) Listen(h *host.Host, address string) (net.Listener, error) {
	bound, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	h.Hold(bound)
	full := host.Summarise(h.Log.Warn, "connections are at their limit, so idle ones are closed",
		"raise the limit on open files to take more", time.Minute)
	return &listener{Listener: bound, limit: l, full: full}, nil
}

type listener struct {
	net.Listener
	limit  *Limit
	full   *host.LogSummary
	closed atomic.Bool
}

func (l *listener) Close() error {
	l.closed.Store(true)
	return l.Listener.Close()
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &Conn{TCPConn: accepted.(*net.TCPConn), limit: l.limit}
	if l.limit.add(c) {
		return c, nil
	}
	l.full.Log("limit", l.limit.size)
	l.limit.waiting.Add(1)
	defer l.limit.waiting.Add(-1)
	for !l.closed.Load() {
		if idle := l.limit.longestIdle(); idle != nil {
			idle.Close()
		} else {
			time.Sleep(retryEvery)
		}
		if l.limit.add(c) {
			return c, nil
		}
	}
	accepted.Close()
	return nil, net.ErrClosed
}

func (l *Limit) add(c *Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= l.size {
		return false
	}
	c.spareAfter(firstRequestGrace)
	l.open[c] = struct{}{}
	return true
}

func (l *Limit) remove(c *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, c)
}

// longestIdle returns the connection that has been spare for longest, or nil.
func (l *Limit) longestIdle() (oldest *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	since := now()
	for c := range l.open {
		if at := c.spareAt.Load(); at < since {
			oldest, since = c, at
		}
	}
	return oldest
}
