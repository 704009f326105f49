package send

import (
	"context"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// watch probes e, from now until the relay closes. It starts healthy.
func watch(h *host.Host, e *Endpoint, s settings.HealthCheck) {
	s = s.WithDefaults()
	needed := map[bool]int{false: s.UnhealthyAfter, true: s.HealthyAfter}
	healthy := h.Metrics.Gauge(metric.MemberHealthy, h.Name, e.Name)
	healthy.Set(1)

	ctx, stop := context.WithCancel(h.Work)
	var watcher sync.WaitGroup
	h.OnClose(func(context.Context) {
		stop()
		watcher.Wait()
	})
	watcher.Go(func() {
		ticks := time.NewTicker(s.Interval)
		defer ticks.Stop()
		for contrary := 0; ctx.Err() == nil; { // results in a row that go against its state
			probe, cancel := context.WithTimeout(ctx, s.Timeout)
			err := e.Check(probe, s.Path)
			cancel()
			switch passed := err == nil; {
			case passed != e.Unhealthy.Load() || ctx.Err() != nil:
				contrary = 0
			case contrary+1 < needed[passed]:
				contrary++
			case passed:
				contrary = 0
				e.Unhealthy.Store(false)
				healthy.Set(1)
				h.Log.Info("member is healthy again", "endpoint", e.Name)
			default:
				contrary = 0
				e.Unhealthy.Store(true)
				healthy.Set(0)
				h.Log.Warn("member is unhealthy", "endpoint", e.Name, "error", err, "help", "check that server, and health_check.path")
			}
			select {
			case <-ticks.C:
			case <-ctx.Done():
			}
		}
	})
}
