package send

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// A Client is an open driver, which a reload can replace while it is in use.
type Client struct {
	Name    string
	current atomic.Pointer[driverInUse]
}

// A driverInUse is a client's driver until a reload swaps it. Each call holds it for reading.
type driverInUse struct {
	sync.RWMutex
	driver driver.Destination
}

// NewClient takes over an open driver.
func NewClient(name string, drv driver.Destination) *Client {
	c := &Client{Name: name}
	c.current.Store(&driverInUse{driver: drv})
	return c
}

func (c *Client) acquire() *driverInUse {
	for {
		if t := c.current.Load(); t.TryRLock() { // it fails only for one that has been replaced
			return t
		}
	}
}

// Replace takes over an open driver of the same type, and returns a function
// that closes the old one when its calls are over.
func (c *Client) Replace(drv driver.Destination) (retire func() error) {
	old := c.current.Swap(&driverInUse{driver: drv})
	return func() error {
		for !old.TryLock() { // it is kept for good
			time.Sleep(50 * time.Millisecond)
		}
		return old.driver.Close()
	}
}

// Check probes the receiver. A driver that cannot do so passes.
func (c *Client) Check(ctx context.Context, path string) error {
	t := c.acquire()
	defer t.RUnlock()
	if checker, ok := t.driver.(driver.Checker); ok {
		return checker.Check(ctx, path)
	}
	return nil
}

// Close closes the driver.
func (c *Client) Close() error { return c.current.Load().driver.Close() }
