package send

import (
	"cmp"
	"os"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// NewDeadLetters returns a destination that tries each keeper in turn. It
// has no breaker or budget, since nothing comes after it.
func NewDeadLetters(h *host.Host, retry settings.Retry, concurrency int, keepers []*Client) *Destination {
	retry.RetryOn = nil
	policy := settings.Policy{
		Timeout:        10 * time.Second,
		Retry:          settings.DeadLetter{Retry: retry}.WithDefaults().Retry,
		CircuitBreaker: settings.CircuitBreaker{Enabled: new(false)},
		RetryBudget:    settings.RetryBudget{Enabled: new(false)},
	}.WithDefaults()

	unmetered := *h
	unmetered.Metrics = metric.Off
	var first *Destination
	for _, k := range keepers {
		hop := New(&unmetered, settings.Destination{Name: k.Name, Policy: policy, Concurrency: concurrency}, nil, k)
		hop.tracer, hop.forward = nil, nil
		if hop.Endpoints[0].sink != "" {
			hop.keyHeader = "" // the record is the message as it was
		}
		hop.public = hop.Endpoints[0].sink == os.Stderr.Name() || hop.Endpoints[0].sink == os.Stdout.Name()
		first = cmp.Or(first, hop)
		first.chain = append(first.chain, hop)
	}
	return first
}
