package settings

import "time"

// FaultOutput is a destination that fails on purpose and keeps nothing.
type FaultOutput struct {
	// How it fails. Default: never.
	Fault Fault `key:"fault"`
}

// Fault says how a fault destination behaves.
type Fault struct {
	// The share of attempts that fail.
	Fail Percent `key:"fail"`
	// This many attempts fail at first. After them, fail applies.
	FailFirst int `key:"fail_first"`
	// How long every attempt takes.
	Latency time.Duration `key:"latency"`
	// The kind of failure.
	Error string `key:"error" enum:"status connect timeout" default:"status"`
	// With error: status, the HTTP status of a failure.
	Status int `key:"status" min:"100" max:"599" default:"503"`
	// The Retry-After that comes with that status.
	RetryAfter time.Duration `key:"retry_after"`
	// Makes the failures the same on every run.
	Seed int `key:"seed" min:"-2147483648"`
}

func (FaultOutput) driver() {}
