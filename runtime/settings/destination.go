package settings

import (
	"cmp"
	"math"
	"time"
)

// Endpoint is something that messages are sent to.
type Endpoint struct {
	// The protocol.
	Type string `key:"type,required,fixed,wired"`

	Driver Driver
}

// Destination holds the keys that every type of destination has.
type Destination struct {
	// The name that routes know it by.
	Name string `key:"name,required,fixed" is:"name"`
	Preset
	Endpoint
	Policy
	// Destinations to try, in order, when this one fails.
	Fallback []string `key:"fallback,fixed" is:"destination"`
	// Whether every message must reach this destination. If false, a failed delivery is only logged and counted, and
	// the source does not wait for it.
	Required *bool `key:"required" default:"true"`
	// Set it if the receiver drops a message whose idempotency key it has already seen. A group needs it for hedge.
	Idempotent bool `key:"idempotent"`
	// The header that carries the idempotency key.
	IdempotencyHeader string `key:"idempotency_header" is:"token" default:"Idempotency-Key"`
	// Names or globs of headers to pass on that the relay would otherwise leave out, such as a caller's credentials.
	// It applies to requests and to replies.
	ForwardHeaders []string `key:"forward_headers,fixed"`
	// How many sends may be in flight at once. Default: server.workers, or 2048 if the destination has per.
	Concurrency int `key:"concurrency"`
	// Steps applied to this destination's copy of a message.
	Transforms []Transform `key:"transforms,wired"`
	Delay      `key:",wired"`
	// Gives each customer a breaker, retry budget, rate limit and backlog of its own.
	Per *Per `key:"per,wired"`
	// Limits how many requests a second the destination is sent.
	RateLimit *RateLimit `key:"rate_limit,wired"`
	// Sends messages in batches.
	Batch *Batch `key:"batch,wired"`
	// Keeps messages on disk through an outage, and implies on_outage: wait. Needs buffer.type: disk.
	Hold *Hold `key:"hold"`
	// Makes this a shadow, for trying a new service. It gets copies of messages, and what happens to a copy never
	// delays, fails or dead-letters the message.
	Shadow bool `key:"shadow,fixed"`
	// The share of messages that a shadow gets, from 0 to 1.
	Sample *float64 `key:"sample" max:"1" default:"1"`

	HeaderUse HeaderUse
}

// IsRequired reports whether a failure at d is dead-lettered.
func (d *Destination) IsRequired() bool { return (d.Required == nil || *d.Required) && !d.Shadow }

// Waits reports whether d's deliveries wait out an outage. A journal does not count as a dead_letter here.
func (d *Destination) Waits(defaults Policy, namesDeadLetter bool) bool {
	choice := cmp.Or(d.OnOutage, defaults.OnOutage)
	return d.IsRequired() && (d.Hold != nil || choice == "wait" || choice == "" && !namesDeadLetter)
}

// PerConcurrency is the default concurrency of a destination with per. Each customer that hangs takes one.
const PerConcurrency = 2048

// Per divides a destination among customers.
type Per struct {
	// The customer that a message belongs to, as in {{.json.customer}}. It reads the message after the route's
	// transforms and before the destination's.
	Key Template `key:"key,required"`
	// The table in which that key has a row. The destination's templates read it as .row.
	Table string `key:"table,fixed" is:"table"`
	// How many sends may be in flight for one key.
	Concurrency int `key:"concurrency" default:"8" max:"1024"`
}

// Delay says when a message is due at a destination.
type Delay struct {
	// Deliver this long after the message was received.
	DeliverAfter time.Duration `key:"deliver_after"`
	// Deliver at this time, in RFC 3339. If it is empty, deliver_after applies.
	DeliverAt Template `key:"deliver_at"`
}

// RateLimit is a token bucket, which starts full.
type RateLimit struct {
	// Requests a second, on average. It may be a fraction.
	PerSecond float64 `key:"per_second,required" min:"0.000001"`
	// How many requests may be sent at once after a quiet time. Default: per_second, rounded up.
	Burst int `key:"burst"`
}

func (r *RateLimit) setDependentDefaults() { r.Burst = cmp.Or(r.Burst, int(math.Ceil(r.PerSecond))) }

// Batch sends many messages as one.
type Batch struct {
	// A batch is sent once it has this many messages.
	MaxMessages int `key:"max_messages" default:"100"`
	// A batch is sent once its bodies together reach this size.
	MaxBytes Size `key:"max_bytes" default:"1MiB"`
	// A batch is sent this long after its first message, even if it is not full.
	MaxWait time.Duration `key:"max_wait" default:"1s"`
	// How bodies are joined, for a protocol with no batches of its own.
	Format string `key:"format" enum:"ndjson json_array" default:"ndjson"`
}

// Hold outlasts an outage of one destination.
type Hold struct {
	// How long a message may wait before it is dead-lettered. Default: 7d if the spec has a dead_letter or a
	// journal, and otherwise no limit.
	MaxAge time.Duration `key:"max_age"`
}

// Limit returns max_age, or 0 if there is none. h may be nil.
func (h *Hold) Limit(hasDeadLetter bool) time.Duration {
	switch {
	case h != nil && h.MaxAge > 0:
		return h.MaxAge
	case hasDeadLetter:
		return 7 * 24 * time.Hour
	}
	return 0
}

// Notify sends alerts.
type Notify struct {
	// The events that send an alert. Default: dead_letter, circuit_open, and outage at a destination that waits.
	On []string `key:"on" enum:"dead_letter circuit_open circuit_closed outage recovered"`
	// The destinations of the alerts.
	To []string `key:"to,required,fixed" is:"destination"`
	// At most one alert in this time for each event and subject.
	Every time.Duration `key:"every" default:"1m"`
}

// DeadLetter is the endpoint that keeps what could not be delivered.
type DeadLetter struct {
	Endpoint
	// How a failed write is retried.
	Retry Retry `key:"retry" default:"attempts=3 backoff=100ms max_backoff=2s"`
	// Where a dead letter goes if it cannot be written here. Each entry is the name of a destination, stdout or
	// stderr, and they are tried in order.
	Fallback []string `key:"fallback,fixed"`
}
