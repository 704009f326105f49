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
	// What happens to a message while the destination is down: it waits until the destination is back, or becomes a
	// dead letter. Default: wait. If the spec has a dead_letter, the default is dead_letter for each
	// destination that has no hold.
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
	// How many attempts are made, the first one included. 1 means no retry.
	Attempts int `key:"attempts" default:"5"`
	// The first wait, which doubles after each try.
	Backoff time.Duration `key:"backoff" default:"200ms"`
	// The longest wait.
	MaxBackoff time.Duration `key:"max_backoff" default:"10s" atleast:"Backoff"`
	// How much of each wait is random: all, half or none of it.
	Jitter string `key:"jitter" enum:"full equal none" default:"full"`
	// The failures to retry. Each entry is a class such as timeout, a range such as 5xx, a status such as 409, or a
	// protocol's own code.
	RetryOn []string `key:"retry_on,emptiable" default:"connect timeout 5xx 429"`
	// The failures not to retry, written as in retry_on. If both lists match, an exact entry beats a range, and
	// retry_on wins a tie.
	NeverOn []string `key:"never_on,emptiable" default:"4xx"`
	// Wait as long as Retry-After asks, up to max_backoff.
	RespectRetryAfter *bool `key:"respect_retry_after" default:"true"`
}

// CircuitBreaker stops attempts for a while when too many fail.
type CircuitBreaker struct {
	// With false, it is switched off.
	Enabled *bool `key:"enabled" default:"true"`
	// The breaker opens, and stops attempts, when this share of the attempts in window have failed.
	FailureRatio float64 `key:"failure_ratio" max:"1" default:"0.5"`
	// The breaker cannot open until window holds this many attempts.
	MinRequests int `key:"min_requests" default:"20"`
	// How long the breaker stays open before it lets trial attempts through.
	OpenFor time.Duration `key:"open_for" default:"30s"`
	// How many trial attempts must succeed before the breaker closes.
	HalfOpenMax int `key:"half_open_max" default:"5"`
	// How far back attempts count toward failure_ratio.
	Window time.Duration `key:"window" default:"60s"`
}

// RetryBudget limits retries to a share of the last ten seconds' traffic.
type RetryBudget struct {
	// With false, it is switched off.
	Enabled *bool `key:"enabled" default:"true"`
	// How many retries are allowed for each first attempt. 0.2 allows one retry for every five messages.
	Ratio float64 `key:"ratio" max:"1" default:"0.2"`
	// This many retries a second are allowed however little traffic there is.
	MinPerSecond float64 `key:"min_per_second" default:"10"`
	// The store in which replicas share one budget, counted in fixed windows. Without it, each has its own.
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
