// Package sticky is the router that follows history and asks no model. It stands apart so that other relays link no history.
package sticky

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/history"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Router returns a router that passes a message on if its key has no usable
// record. It records the decisions of its whole route.
func Router(s settings.History) router.Router {
	h := &history.History{Settings: s}
	var stuck, unknown metric.Counter
	return router.Router{
		Type: "sticky", Waits: true, Recorder: h,
		Open: func(route *host.Host) error {
			h.Open(route)
			stuck = route.Metrics.Counter(metric.Sticky, route.Name, "follow_up")
			unknown = route.Metrics.Counter(metric.Sticky, route.Name, "no_history")
			return nil
		},
		Decide: func(ctx context.Context, m *message.Message) (router.Decision, error) {
			records, err := h.Read(ctx, m)
			to := h.Target(records)
			if to == nil {
				unknown.Add(1)
				return router.Decision{Detail: &decision.Detail{Why: "its key has no delivered choice or correction to follow"}}, err
			}
			stuck.Add(1)
			return router.Decision{To: to, Detail: &decision.Detail{Sticky: true, Why: "it follows the last message of its key, or a correction"}}, nil
		},
	}
}
