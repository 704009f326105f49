package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// ages caps every sum of times, so that none overflows.
const ages = 100 * 365 * 24 * time.Hour

func times(n int, d time.Duration) time.Duration {
	return time.Duration(min(float64(n)*float64(d), float64(ages)))
}

// backoffs returns the sum of the waits between one endpoint's attempts, before jitter.
func backoffs(retry settings.Retry) (sum time.Duration) {
	const doublings = 64
	for n := 1; n < min(retry.Attempts, doublings); n++ {
		sum = min(sum+backoff.Wait(n, retry.Backoff, retry.MaxBackoff, "none"), ages)
	}
	return min(sum+times(max(retry.Attempts-doublings, 0), retry.MaxBackoff), ages)
}

// tries returns the waits of d's chain, and the time that its attempts can take besides.
func (r reader) tries(d *settings.Destination) (waits, attempts time.Duration) {
	for _, hop := range r.Chain(d) {
		row, _ := catalog.Destinations.Of(hop.Type, hop.Driver)
		endpoints := 1
		if g, ok := hop.Driver.(*settings.Group); ok {
			endpoints = len(g.Members)
		}
		waits = min(waits+times(endpoints, backoffs(hop.Retry)), ages)
		if !row.Stream {
			attempts = min(attempts+times(endpoints, times(hop.Retry.Attempts, hop.Timeout)), ages)
		}
	}
	if d.Deadline > 0 {
		waits = min(waits, d.Deadline)
		attempts = min(attempts, d.Deadline-waits)
	}
	return waits, attempts
}

// work returns how long a message can take that queues behind no other.
func (r reader) work() (total time.Duration) {
	for _, router := range r.route.Router.Chain() {
		if router.Type == "ai" {
			total += router.Timeout
		}
	}
	slowest := time.Duration(0)
	for _, d := range r.destinations {
		waits, attempts := r.tries(d)
		own := waits + attempts
		if r.Buffer.Type == "disk" && d.Waits(r.Defaults, r.DeadLetter != nil) && !r.holds(d) {
			own = max(own, d.Deadline) // the message is on disk, so it is not handed back
		}
		own += d.DeliverAfter + calling(r.Spec, d.Transforms)
		if d.Batch != nil {
			own += d.Batch.MaxWait
		}
		if d.DeliverAt.IsSet() {
			own = math.MaxInt64 / 2
		}
		if d.IsRequired() || slices.ContainsFunc(r.sources, func(s *settings.Source) bool {
			return s.Ordering.IsOn() || s.Respond != nil && s.Respond.From == d.Name
		}) {
			slowest = max(slowest, own)
		}
	}
	return total + calling(r.Spec, r.route.Transforms) + slowest
}

// calling returns how long steps may wait for other systems.
func calling(s *spec.Spec, steps []settings.Transform) (total time.Duration) {
	for _, t := range steps {
		if t.Enrich != nil {
			total += t.Enrich.Timeout
		}
		if table := s.QueryOf(t.Lookup); table != nil {
			total += table.WithDefaults().Timeout
		}
	}
	return total
}

func (r reader) callerWait(slowest map[*settings.Source]slowestRoute) Span {
	longest := Span{Why: "no source keeps a caller waiting"}
	for _, s := range r.sources {
		limit, answer := s.CallerWait(), "503 pending"
		if r.Buffer.Type == "disk" {
			answer = "202 pending"
		}
		if s.Respond != nil {
			answer = "504"
		}
		api, asks := s.Driver.(*settings.OpenAIListen)
		if asks {
			limit, answer = api.Timeout, "504"
		}
		wait := span(limit, fmt.Sprintf("a caller of %q is then answered %s", s.Name, answer))
		if s.Ack == "accepted" {
			wait = span(0, fmt.Sprintf("a caller of %q is answered once the message is in the buffer", s.Name))
		} else if slowest := slowest[s]; slowest.work < limit {
			attempts := "every attempt"
			if slowest.work > r.work() {
				attempts += fmt.Sprintf(" of route %q, which the caller also waits for,", slowest.route.Name)
			}
			wait = span(slowest.work, fmt.Sprintf("if %s times out; up to %s if the message queues behind others or is tried afresh", attempts, brief(limit)))
		}
		if (row(s).Answers || asks) && (longest.Seconds == nil || *wait.Seconds > *longest.Seconds) {
			longest = wait
		}
	}
	return longest
}
