package settings

import (
	"time"
)

// Policy says how hard a destination is tried.
type Policy struct {
	// The time allowed for one attempt. Types smtp and model have longer defaults.
	Timeout time.Duration `key:"timeout" default:"5s"`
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
	// Tries in all; 1 means no retry.
	Attempts int `key:"attempts" default:"5"`
	// The first wait, which doubles after each try.
	Backoff time.Duration `key:"backoff" default:"200ms"`
	// The longest wait.
	MaxBackoff time.Duration `key:"max_backoff" default:"10s" atleast:"Backoff"`
	// How much of each wait is random: all, half or none of it.
	Jitter string `key:"jitter" enum:"full equal none" default:"full"`
	// Error tags to retry: a class, a range, a status or a protocol's code.
	RetryOn []string `key:"retry_on,emptiable" default:"connect timeout 5xx 429"`
	// Error tags not to retry, unless retry_on matches as exactly.
	NeverOn []string `key:"never_on,emptiable" default:"4xx"`
	// Wait as long as Retry-After asks, up to max_backoff.
	RespectRetryAfter *bool `key:"respect_retry_after" default:"true"`
}

// CircuitBreaker stops attempts for a while when too many fail.
type CircuitBreaker struct {
	// With false, it is switched off.
	Enabled *bool `key:"enabled" default:"true"`
	// The share of failures in the window that opens it.
	FailureRatio float64 `key:"failure_ratio" max:"1" default:"0.5"`
	// How many attempts the window needs before it can open.
	MinRequests int `key:"min_requests" default:"20"`
	// How long it stays open.
	OpenFor time.Duration `key:"open_for" default:"30s"`
	// How many trials must pass before it closes.
	HalfOpenMax int `key:"half_open_max" default:"5"`
	// How far back attempts count.
	Window time.Duration `key:"window" default:"60s"`
}

// RetryBudget limits retries to a share of the last ten seconds' traffic.
type RetryBudget struct {
	// With false, it is switched off.
	Enabled *bool `key:"enabled" default:"true"`
	// Retries allowed for each first attempt.
	Ratio float64 `key:"ratio" max:"1" default:"0.2"`
	// Retries a second that are allowed regardless.
	MinPerSecond float64 `key:"min_per_second" default:"10"`
	// Where replicas share the counts, in fixed windows. Default: nowhere.
	Store string `key:"store,fixed" is:"store"`
}

// Inherit fills the keys that p leaves unset from parent, and then with their defaults.
func (p Policy) Inherit(parent Policy) Policy {
	inherit(&p.Timeout, parent.Timeout)
	inherit(&p.Deadline, parent.Deadline)
	inherit(&p.OnOutage, parent.OnOutage)
	p.Retry = p.Retry.Inherit(parent.Retry)
	p.CircuitBreaker = p.CircuitBreaker.Inherit(parent.CircuitBreaker)
	p.RetryBudget = p.RetryBudget.Inherit(parent.RetryBudget)
	return p.WithDefaults()
}

// Inherit fills the keys that r leaves unset from parent, and then with their defaults.
func (r Retry) Inherit(parent Retry) Retry {
	inherit(&r.Attempts, parent.Attempts)
	inherit(&r.Backoff, parent.Backoff)
	if r.MaxBackoff == 0 && parent.MaxBackoff != 0 {
		r.MaxBackoff = max(parent.MaxBackoff, r.WithDefaults().Backoff)
	}
	inherit(&r.Jitter, parent.Jitter)
	inherit(&r.RespectRetryAfter, parent.RespectRetryAfter)
	if r.RetryOn == nil {
		r.RetryOn = parent.RetryOn
	}
	if r.NeverOn == nil {
		r.NeverOn = parent.NeverOn
	}
	return r.WithDefaults()
}

// Inherit fills the keys that b leaves unset from parent, and then with their defaults.
func (b CircuitBreaker) Inherit(parent CircuitBreaker) CircuitBreaker {
	inherit(&b.Enabled, parent.Enabled)
	inherit(&b.FailureRatio, parent.FailureRatio)
	inherit(&b.MinRequests, parent.MinRequests)
	inherit(&b.OpenFor, parent.OpenFor)
	inherit(&b.HalfOpenMax, parent.HalfOpenMax)
	inherit(&b.Window, parent.Window)
	return b.WithDefaults()
}

// Inherit fills the keys that b leaves unset from parent, and then with their defaults.
func (b RetryBudget) Inherit(parent RetryBudget) RetryBudget {
	inherit(&b.Enabled, parent.Enabled)
	inherit(&b.Ratio, parent.Ratio)
	inherit(&b.MinPerSecond, parent.MinPerSecond)
	inherit(&b.Store, parent.Store)
	return b.WithDefaults()
}

// inherit gives a key that is not set the value of its parent.
func inherit[T comparable](key *T, parent T) {
	var unset T
	if *key == unset {
		*key = parent
	}
}
