package relay

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
)

// timingInterval is about how much of a route's work passes between two timings, each of which costs some 100ns.
const timingInterval = 32 * time.Microsecond

// A routeTimer estimates the time that a route takes. It times a random one in so many
// messages, fewer the quicker they are, and counts that one for all of them.
type routeTimer struct {
	seconds metric.Counter
	mask    atomic.Uint32 // one in mask+1 is timed
}

func newRouteTimer(h *host.Host) *routeTimer {
	if h.Metrics == metric.Off {
		return nil
	}
	return &routeTimer{seconds: h.Metrics.Counter(metric.RouteSeconds, h.Name)}
}

// sample returns how many messages the next stands for, or 0 if it is not to be timed. t may be nil.
func (t *routeTimer) sample() uint32 {
	if t == nil {
		return 0
	}
	if mask := t.mask.Load(); rand.Uint32()&mask == 0 {
		return mask + 1
	}
	return 0
}

func (t *routeTimer) add(took time.Duration, weight uint32) {
	const maxWeight = 256
	t.seconds.Add(took.Seconds() * float64(weight))
	switch stood := took * time.Duration(weight); {
	case stood < timingInterval && weight < maxWeight:
		t.mask.Store(2*weight - 1)
	case stood > 4*timingInterval && weight > 1:
		t.mask.Store(weight/2 - 1)
	}
}
