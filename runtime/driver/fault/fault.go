// Package fault is a destination that fails on purpose, for trying out policies.
package fault

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// New returns a destination that discards the messages that it does not fail.
func New(s settings.FaultOutput) driver.Destination {
	s = s.WithDefaults()
	seed := cmp.Or(uint64(s.Fault.Seed), rand.Uint64())
	return &destination{settings: s.Fault, dice: rand.New(rand.NewPCG(seed, 0))}
}

type destination struct {
	settings settings.Fault

	mu       sync.Mutex
	attempts int
	dice     *rand.Rand
}

func (*destination) Open(*driver.Host) error { return nil }
func (*destination) Close() error            { return nil }

func (d *destination) Send(ctx context.Context, _ *message.Message) (*driver.Reply, error) {
	fails := d.roll()
	if err := backoff.Sleep(ctx, d.settings.Latency); err != nil {
		return nil, err
	}
	switch {
	case !fails:
		return &driver.Reply{Status: 202}, nil
	case d.settings.Error == "connect":
		return nil, errors.New("injected fault: connection refused")
	case d.settings.Error == "timeout":
		<-ctx.Done()
		return nil, ctx.Err()
	}
	err := driver.StatusError(d.settings.Status)
	err.RetryAfter, err.Detail = d.settings.RetryAfter, "injected fault"
	return nil, err
}

func (d *destination) roll() (fails bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.attempts++
	return d.attempts <= d.settings.FailFirst || d.dice.Float64() < float64(d.settings.Fail)
}
