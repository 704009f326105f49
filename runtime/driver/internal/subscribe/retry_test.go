package subscribe

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An outage fails each message at once, until it is over.
type outage struct {
	*drivertest.Intake
	over atomic.Bool
}

func (o *outage) Admit(_ context.Context, b *driver.Batch) error {
	ack := b.Acks[0]
	b.Reset()
	outcome := driver.Outcome{Status: driver.Failed}
	if o.over.Load() {
		outcome.Status = driver.Delivered
	}
	ack.Settle(outcome)
	return nil
}

func TestRetryStopsReadingWhileManyFail(t *testing.T) {
	for size, limit := range map[int]int64{1: maxFailing, 1 << 20: maxFailingBytes >> 20} {
		synctest.Test(t, func(t *testing.T) {
			in, body := &outage{Intake: drivertest.NewIntake()}, make([]byte, size)
			reconnect := settings.Reconnect{Backoff: time.Second, MaxBackoff: time.Second}
			s := &Session{Intake: in, limit: size, all: new(sync.WaitGroup), source: &source{reconnect: reconnect}}
			var read, finished atomic.Int64
			count := SettleFunc(func(final bool) {
				if final {
					finished.Add(1)
				}
			})
			go func() {
				for read.Load() < 2*limit && s.SubmitWithRetry(t.Context(), message.New(body), count) == nil {
					read.Add(1)
				}
			}()
			time.Sleep(3 * time.Second)
			if read.Load() != limit || finished.Load() != 0 {
				t.Errorf("in the outage, read %d and finished %d; want %d and 0", read.Load(), finished.Load(), limit)
			}
			in.over.Store(true)
			time.Sleep(3 * time.Second)
			if finished.Load() != 2*limit {
				t.Errorf("after it, finished %d; want %d", finished.Load(), 2*limit)
			}
		})
	}
}
