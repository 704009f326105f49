package relay

import (
	"cmp"
	"context"
	"hash/fnv"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The bounds on shadow copies, which are outside the buffer.
const (
	maxShadows     = 256
	maxShadowBytes = 16 << 20
	shadowGrace    = 5 * time.Second
)

// A shadow is what marks a destination that gets copies on the side.
type shadow struct {
	name                       string
	sample                     float64
	delivered, failed, dropped metric.Counter
}

func newShadow(h *host.Host, sample *float64) *shadow {
	count := func(outcome string) metric.Counter { return h.Metrics.Counter(metric.Shadow, h.Name, outcome) }
	return &shadow{h.Name, *cmp.Or(sample, new(1.0)), count("delivered"), count("failed"), count("dropped")}
}

// takes reports whether m is in the sample, which is the same on every replica.
func (s *shadow) takes(m *message.Message) bool {
	if s.sample >= 1 {
		return true
	}
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, m.ID()+"\x00"+s.name) // a hash takes all
	return float64(hash.Sum64()>>11)/(1<<53) < s.sample
}

// shadows are the copies in flight.
type shadows struct {
	running sync.WaitGroup
	count   atomic.Int32
	bytes   atomic.Int64
}

// start sends a copy of m, unless too many are in flight.
func (s *shadows) start(ctx context.Context, to *destination, m *message.Message) {
	size := m.Size()
	leave := func() {
		s.count.Add(-1)
		s.bytes.Add(-size)
	}
	if n, bytes := s.count.Add(1), s.bytes.Add(size); n > maxShadows || n > 1 && bytes > maxShadowBytes {
		leave()
		to.shadow.dropped.Add(1)
		return
	}
	it := &delivery.Item{Message: m.Clone()}
	it.Message.SetAttribute("shadow", value.Bool(true))
	it.Message.SetHeader(delivery.ShadowHeader, "true")
	s.running.Add(1)
	to.Start(ctx, it, func() {
		defer s.running.Done()
		if leave(); it.Hop.Outcome.Succeeded() {
			to.shadow.delivered.Add(1)
		} else {
			to.shadow.failed.Add(1)
		}
	})
}

// await gives the copies a moment, and then calls cancel.
func (s *shadows) await(cancel func()) {
	defer time.AfterFunc(shadowGrace, cancel).Stop()
	s.running.Wait()
}
