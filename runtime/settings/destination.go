package settings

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
	Endpoint
	Policy
	// Destinations to try, in order, when this one fails.
	Fallback []string `key:"fallback,fixed" is:"destination"`
	// Whether a failure here is dead-lettered. If false it is only logged and
	// counted, and the source does not wait for it. Default: true.
	Required *bool `key:"required"`
	// Declares that the receiver drops repeats of an idempotency key.
	Idempotent bool `key:"idempotent"`
	// The header that carries the idempotency key. Default: Idempotency-Key.
	IdempotencyHeader string `key:"idempotency_header" is:"token"`
	// How many sends may be in flight. Default: server.workers.
	Concurrency int `key:"concurrency"`
	// Steps applied to this destination's copy of a message.
	Transforms []Transform `key:"transforms,wired"`
}

// DeadLetter is the endpoint that keeps what could not be delivered.
type DeadLetter struct {
	Endpoint
	// How a failed write is retried. Default: 3 attempts, from 100ms to 2s apart.
	Retry Retry `key:"retry"`
	// What to try next, in order: destination names, stdout or stderr.
	Fallback []string `key:"fallback,fixed"`
}
