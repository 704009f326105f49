package settings

import (
	"cmp"
	"time"
)

// Policy says how hard a destination is tried.
type Policy struct {
	// The time allowed for one attempt. Default: 5s.
	Timeout time.Duration `key:"timeout"`
	// The time allowed for all attempts and fallbacks together. Default: no limit.
	Deadline time.Duration `key:"deadline"`
	// What becomes of a delivery that fails for a reason that is not its own: it
	// waits until the destination is back, or is dead-lettered. Default:
	// dead_letter if the spec has a dead_letter and the destination no hold, and otherwise wait.
	OnOutage string `key:"on_outage,fixed" enum:"wait dead_letter"`
	// When and how often a failed attempt is repeated.
	Retry Retry `key:"retry"`
	// Stops attempts for a while when too many fail.
	CircuitBreaker CircuitBreaker `key:"circuit_breaker"`
	// Limits retries to a share of the traffic.
	RetryBudget RetryBudget `key:"retry_budget"`
}

// Retry says when and how often a failed attempt is repeated.
type Retry struct {
	// Tries in all; 1 means no retry. Default: 5.
	Attempts int `key:"attempts"`
	// The first wait, which doubles after each try. Default: 200ms.
	Backoff time.Duration `key:"backoff"`
	// The longest wait. Default: 10s.
	MaxBackoff time.Duration `key:"max_backoff"`
	// How much of each wait is random: all, half or none of it. Default: full.
	Jitter string `key:"jitter" enum:"full equal none"`
	// Error tags to retry: a class, a range, a status or a protocol's code.
	// Default: connect, timeout, 5xx, 429.
	RetryOn []string `key:"retry_on"`
	// Error tags not to retry, unless retry_on matches as exactly. Default: 4xx.
	NeverOn []string `key:"never_on"`
	// Wait as long as Retry-After asks, up to max_backoff. Default: true.
	RespectRetryAfter *bool `key:"respect_retry_after"`
}

// CircuitBreaker stops attempts for a while when too many fail.
type CircuitBreaker struct {
	// Default: true.
	Enabled *bool `key:"enabled"`
	// The share of failures in the window that opens it. Default: 0.5.
	FailureRatio float64 `key:"failure_ratio" max:"1"`
	// How many attempts the window needs before it can open. Default: 20.
	MinRequests int `key:"min_requests"`
	// How long it stays open. Default: 30s.
	OpenFor time.Duration `key:"open_for"`
	// How many trials must pass before it closes. Default: 5.
	HalfOpenMax int `key:"half_open_max"`
	// How far back attempts count. Default: 60s.
	Window time.Duration `key:"window"`
}

// RetryBudget limits retries to a share of the last ten seconds' traffic.
type RetryBudget struct {
	// Default: true.
	Enabled *bool `key:"enabled"`
	// Retries allowed for each first attempt. Default: 0.2.
	Ratio float64 `key:"ratio" max:"1"`
	// Retries a second that are allowed regardless. Default: 10.
	MinPerSecond float64 `key:"min_per_second"`
	// Where replicas share the counts, in fixed windows. Default: nowhere.
	Store string `key:"store,fixed" is:"store"`
}

// Inherit fills the keys that p leaves unset from defaults, and then from the built-in values.
func (p Policy) Inherit(defaults Policy) Policy {
	return Policy{
		Timeout:  cmp.Or(p.Timeout, defaults.Timeout, 5*time.Second),
		Deadline: cmp.Or(p.Deadline, defaults.Deadline),
		OnOutage: cmp.Or(p.OnOutage, defaults.OnOutage),
		Retry:    p.Retry.Inherit(defaults.Retry),
		RetryBudget: RetryBudget{
			Enabled:      cmp.Or(p.RetryBudget.Enabled, defaults.RetryBudget.Enabled, new(true)),
			Ratio:        cmp.Or(p.RetryBudget.Ratio, defaults.RetryBudget.Ratio, 0.2),
			MinPerSecond: cmp.Or(p.RetryBudget.MinPerSecond, defaults.RetryBudget.MinPerSecond, 10),
			Store:        cmp.Or(p.RetryBudget.Store, defaults.RetryBudget.Store),
		},
		CircuitBreaker: p.CircuitBreaker.Inherit(defaults.CircuitBreaker),
	}
}

// Inherit fills the keys that r leaves unset from defaults, and then from the built-in values.
func (r Retry) Inherit(defaults Retry) Retry {
	backoff := cmp.Or(r.Backoff, defaults.Backoff, 200*time.Millisecond)
	return Retry{
		Attempts:          cmp.Or(r.Attempts, defaults.Attempts, 5),
		Backoff:           backoff,
		MaxBackoff:        cmp.Or(r.MaxBackoff, max(backoff, cmp.Or(defaults.MaxBackoff, 10*time.Second))),
		Jitter:            cmp.Or(r.Jitter, defaults.Jitter, "full"),
		RetryOn:           firstSet(r.RetryOn, defaults.RetryOn, []string{"connect", "timeout", "5xx", "429"}),
		NeverOn:           firstSet(r.NeverOn, defaults.NeverOn, []string{"4xx"}),
		RespectRetryAfter: cmp.Or(r.RespectRetryAfter, defaults.RespectRetryAfter, new(true)),
	}
}

// Inherit fills the keys that b leaves unset from defaults, and then from the built-in values.
func (b CircuitBreaker) Inherit(defaults CircuitBreaker) CircuitBreaker {
	return CircuitBreaker{
		Enabled:      cmp.Or(b.Enabled, defaults.Enabled, new(true)),
		FailureRatio: cmp.Or(b.FailureRatio, defaults.FailureRatio, 0.5),
		MinRequests:  cmp.Or(b.MinRequests, defaults.MinRequests, 20),
		OpenFor:      cmp.Or(b.OpenFor, defaults.OpenFor, 30*time.Second),
		HalfOpenMax:  cmp.Or(b.HalfOpenMax, defaults.HalfOpenMax, 5),
		Window:       cmp.Or(b.Window, defaults.Window, time.Minute),
	}
}

// firstSet returns the first list that is not nil: an empty list counts as set.
func firstSet(lists ...[]string) []string {
	for _, list := range lists {
		if list != nil {
			return list
		}
	}
	return nil
}
