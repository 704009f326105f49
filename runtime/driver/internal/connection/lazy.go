package connection

import (
	"context"
	"errors"
	"sync"
	"time"
)

// dialLimit bounds a dial, which outlives the attempt that began it so that others can share it.
const dialLimit = 30 * time.Second

// A Lazy is safe for concurrent use once Dial and Disconnect are set.
type Lazy[C comparable] struct {
	// Dial must not keep ctx. Disconnect closes a connection that Dial returned.
	Dial       func(ctx context.Context) (C, error)
	Disconnect func(C)

	mu      sync.Mutex
	current *attempt[C]
}

type attempt[C any] struct {
	done   chan struct{}
	cancel context.CancelFunc
	conn   C
	err    error
	// doubted is when an attempt timed out, unless one has been answered since. It is guarded by Lazy.mu.
	doubted time.Time
}

// Get returns the connection. Those who ask during a dial share its result.
func (c *Lazy[C]) Get(ctx context.Context) (conn C, _ error) {
	c.mu.Lock()
	a := c.current
	if a == nil {
		a = c.dial()
	}
	c.mu.Unlock()
	select {
	case <-a.done:
		return a.conn, a.err
	case <-ctx.Done():
		return conn, ctx.Err()
	}
}

// Peek returns the connection if there is one, and does not dial.
func (c *Lazy[C]) Peek() (conn C, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil || c.current.conn == conn {
		return conn, false
	}
	return c.current.conn, true
}

func (c *Lazy[C]) dial() *attempt[C] {
	ctx, cancel := context.WithTimeout(context.Background(), dialLimit)
	a := &attempt[C]{done: make(chan struct{}), cancel: cancel}
	c.current = a
	go func() {
		defer cancel()
		conn, err := c.Dial(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		a.conn, a.err = conn, err
		if err != nil {
			c.current = nil
		}
		close(a.done)
	}()
	return a
}

// Drop closes conn if it is still the connection, so that the next Get dials.
func (c *Lazy[C]) Drop(conn C) {
	c.mu.Lock()
	current := c.current != nil && c.current.conn == conn
	if current {
		c.current = nil
	}
	c.mu.Unlock()
	if current {
		c.Disconnect(conn)
	}
}

// Report is told of the end of an attempt on conn, which began at start and had ctx.
// It replaces a connection that has gone silent: one on which two attempts have
// timed out, one after the other, and none has ended in time meanwhile.
func (c *Lazy[C]) Report(ctx context.Context, conn C, start time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a, err := c.current, ctx.Err()
	switch {
	case a == nil || a.conn != conn:
	case err == nil:
		a.doubted = time.Time{}
	case !errors.Is(err, context.DeadlineExceeded):
	case a.doubted.IsZero():
		a.doubted = time.Now()
	case start.After(a.doubted):
		c.current = nil
		go c.Disconnect(conn) // which may wait for the server's farewell
	}
}

// Close ends any dial, and drops the connection.
func (c *Lazy[C]) Close() {
	c.mu.Lock()
	a := c.current
	c.mu.Unlock()
	if a == nil {
		return
	}
	a.cancel()
	<-a.done
	if a.err == nil {
		c.Drop(a.conn)
	}
}
