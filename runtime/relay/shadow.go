package relay

import (
	"errors"
	"hash/fnv"
	"io"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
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
	inFlight                   *shadows
}

func newShadow(h *host.Host, sample float64, inFlight *shadows) *shadow {
	count := func(outcome string) metric.Counter { return h.Metrics.Counter(metric.Shadow, h.Name, outcome) }
	return &shadow{h.Name, sample, count("delivered"), count("failed"), count("dropped"), inFlight}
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

// shadows counts the copies in flight.
type shadows struct{ count, bytes atomic.Int64 }

var errTooManyShadows = errors.New("too many copies are in flight")

// begin marks the copy d, or ends it if too many are in flight.
func (s *shadow) begin(d *delivery) {
	n, bytes := s.inFlight.count.Add(1), s.inFlight.bytes.Add(d.size)
	if n > maxShadows || n > 1 && bytes > maxShadowBytes {
		d.over, d.Hop = true, send.Hop{Outcome: send.Cancelled, Err: errTooManyShadows}
		return
	}
	d.Message.SetAttribute("shadow", value.Bool(true))
	d.Message.SetHeader(send.ShadowHeader, "true")
}

// end accounts for a copy that is finished.
func (s *shadow) end(d *delivery) {
	s.inFlight.count.Add(-1)
	s.inFlight.bytes.Add(-d.size)
	switch {
	case errors.Is(d.Hop.Err, errTooManyShadows):
		s.dropped.Add(1)
	case d.failed():
		s.failed.Add(1)
	default:
		s.delivered.Add(1)
	}
}
