package delivery

import (
	"cmp"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Keeper is an open driver that can be given dead letters.
type Keeper struct {
	Name   string
	Driver driver.Destination
}

// NewDeadLetterQueue returns a destination that tries each keeper in turn. It
// has no breaker or budget, since nothing comes after it, and it has a stream
// synced before it reports success.
func NewDeadLetterQueue(h *host.Host, retry settings.Retry, concurrency int, keepers []Keeper) *Destination {
	retry.RetryOn = nil
	policy := settings.Policy{
		Timeout:        10 * time.Second,
		Retry:          retry,
		CircuitBreaker: settings.CircuitBreaker{Enabled: new(false)},
		RetryBudget:    settings.RetryBudget{Enabled: new(false)},
	}.Inherit(settings.Policy{Retry: settings.Retry{Attempts: 3, Backoff: 100 * time.Millisecond, MaxBackoff: 2 * time.Second}})

	unmetered := *h
	unmetered.Metrics = metric.Off
	var first *Destination
	for _, k := range keepers {
		hop := New(&unmetered, settings.Destination{Name: k.Name, Policy: policy, Concurrency: concurrency}, nil, k.Driver)
		if hop.durable = true; hop.Endpoint.stream != nil {
			hop.keyHeader = "" // the record is the message as it was
		}
		first = cmp.Or(first, hop)
		first.chain = append(first.chain, hop)
	}
	return first
}
