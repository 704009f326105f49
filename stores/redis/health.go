package redis

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/breaker"
)

const probeInterval = time.Second

var errOpen = errors.New("the circuit breaker is open")

// watch reads key now and whenever the client is idle. That keeps Health true
// without traffic, and a connection ready for the first message.
func (c *client) watch(key string) {
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	c.watcher.Go(func() {
		for ctx.Err() == nil {
			if !c.used.Load() {
				_, _ = c.do(ctx, repeatable, "get", key) // the outcome is noted
			}
			c.used.Store(false)
			_ = backoff.Sleep(ctx, probeInterval)
		}
	})
}

// note records the outcome of a try.
func (c *client) note(v breaker.Verdict, err error) {
	c.used.Store(true)
	switch v {
	case breaker.Passed:
		c.failure.Store(nil)
	case breaker.Failed:
		c.failure.Store(new(c.describe(err)))
		if c.clustered {
			c.current.Load().cluster.ReloadState(context.Background()) // in the background; a replica may have taken over
		}
	}
}

func (c *client) lastFailure() error {
	if err := c.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (c *client) openError() error {
	if cause := c.lastFailure(); cause != nil {
		return fmt.Errorf("%w: %w", errOpen, cause)
	}
	return errOpen
}

// logBreaker logs the start and the end of an outage, and not the trials between.
func (c *client) logBreaker(state breaker.State) {
	switch {
	case state == breaker.Open && !c.opened:
		c.opened = true
		c.log.Warn("store is down", "error", c.openError().Error(), "help", "mend Redis; if it is only far away, raise the store's timeout")
	case state == breaker.Closed:
		c.opened = false
		c.log.Info("store is up again")
	}
}

func (c *client) Health() error {
	if c.breaker.State() != breaker.Closed {
		return c.openError()
	}
	return c.lastFailure()
}

func (c *client) Close() error {
	c.stop()
	err := c.current.Load().server.Close()
	c.watcher.Wait()
	return err
}
