package connlimit

import (
	"math"
	"net"
	"sync/atomic"
	"time"
)

// How long a connection must have been idle before it can be closed for another.
const (
	firstRequestGrace = time.Second
	nextRequestGrace  = 200 * time.Millisecond
	// A stream has no acks, so a peer that is about to write could lose that message.
	streamGrace = 2 * time.Second
)

var start = time.Now()

func now() int64 { return int64(time.Since(start)) }

// A Conn is a connection that counts against a limit. Its server says when it is idle.
type Conn struct {
	*net.TCPConn
	limit   *Limit
	spareAt atomic.Int64 // from when it may be closed
	calls   atomic.Int32
	streams atomic.Bool
}

// address carries a connection through the libraries that wrap it.
type address struct {
	net.Addr
	conn *Conn
}

// LocalAddr returns an address that [Of] knows.
func (c *Conn) LocalAddr() net.Addr { return address{c.TCPConn.LocalAddr(), c} }

// Of returns the connection that has a local address. For one from another kind
// of listener, it returns a stand-in that can only be told of its state.
func Of(local net.Addr) *Conn {
	if a, ok := local.(address); ok {
		return a.conn
	}
	return &Conn{limit: new(Limit)}
}

func (c *Conn) spareAfter(grace time.Duration) { c.spareAt.Store(now() + int64(grace)) }

// Busy says that a request is being served.
func (c *Conn) Busy() {
	c.streams.Store(false)
	c.spareAt.Store(math.MaxInt64)
}

// Idle says that the last request has its answer.
func (c *Conn) Idle() { c.spareAfter(nextRequestGrace) }

// Call is [Conn.Busy] for a protocol with several calls at once. It returns the function that ends one.
func (c *Conn) Call() (end func()) {
	c.calls.Add(1)
	c.Busy()
	return func() {
		if c.calls.Add(-1) == 0 {
			c.Idle()
		}
	}
}

// Stream says that from now on, c is idle whenever a read waits.
func (c *Conn) Stream() { c.streams.Store(true) }

// Written says that a stream that only writes has nothing more at hand.
func (c *Conn) Written() { c.spareAfter(streamGrace) }

// Crowded reports whether other callers wait for a place, so that c should not be kept for another request.
func (c *Conn) Crowded() bool { return c.limit.waiting.Load() > 0 }

func (c *Conn) Read(p []byte) (int, error) {
	if c.streams.Load() {
		c.spareAfter(streamGrace)
		defer c.spareAt.Store(math.MaxInt64)
	}
	return c.TCPConn.Read(p)
}

// Close gives up the connection's place.
func (c *Conn) Close() error {
	defer c.limit.remove(c)
	return c.TCPConn.Close()
}
