package kafka

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// shortThrottle is the longest pause for a quota that is waited out within an attempt.
const shortThrottle = 5 * time.Second

// A producer is a client that has reached the cluster. It is dropped once no
// broker answers, so that sends fail with the reason instead of timing out.
type producer struct {
	*kgo.Client
	life      context.Context
	end       context.CancelCauseFunc
	throttled atomic.Pointer[time.Time] // until when
	window    atomic.Pointer[window]
}

// A line keeps one producer, and makes another when that has been dropped.
type line struct {
	connection.Lazy[*producer]
	options []kgo.Opt
}

func newLine(options []kgo.Opt) *line {
	l := &line{options: options}
	l.Dial, l.Disconnect = l.dial, (*producer).disconnect
	return l
}

func (l *line) dial(ctx context.Context) (_ *producer, err error) {
	p, probeDue := new(producer), probeSignal{host.NewBell()}
	if p.Client, err = kgo.NewClient(append(slices.Clip(l.options), kgo.WithHooks(probeDue, p))...); err != nil {
		return nil, err
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	if err := ping(ctx, p.Client); err != nil {
		p.disconnect()
		return nil, err
	}
	go func() {
		for {
			select {
			case <-p.life.Done():
				return
			case <-probeDue.Bell:
				if err := ping(p.life, p.Client); err != nil {
					p.end(err)
					l.Drop(p)
				}
			}
		}
	}()
	return p, nil
}

func (p *producer) disconnect() {
	p.end(kgo.ErrClientClosed)
	p.Close()
}

// OnBrokerThrottle implements [kgo.HookBrokerThrottle].
func (p *producer) OnBrokerThrottle(_ kgo.BrokerMetadata, pause time.Duration, afterResponse bool) {
	if afterResponse && pause > shortThrottle {
		p.throttled.Store(new(time.Now().Add(pause)))
	}
}

// ready returns a producer that can send now.
func (l *line) ready(ctx context.Context) (*producer, error) {
	p, err := l.Get(ctx)
	if err != nil {
		return nil, err
	}
	if p.life.Err() != nil {
		l.Drop(p)
		return nil, context.Cause(p.life)
	}
	if until := p.throttled.Load(); until != nil && time.Until(*until) > shortThrottle {
		e := driver.Fail(driver.RateLimited, errors.New("a broker has paused this client for exceeding its quota"), "429", "kafka:THROTTLED")
		e.RetryAfter = time.Until(*until)
		return nil, e
	}
	return p, nil
}
