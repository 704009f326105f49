package settings

import "time"

// Reconnect says how a source connects again.
type Reconnect struct {
	// The first wait, which doubles after each failure.
	Backoff time.Duration `key:"backoff" default:"500ms"`
	// The longest wait.
	MaxBackoff time.Duration `key:"max_backoff" default:"30s" atleast:"Backoff"`
	// How much of each wait is random: all, half or none of it.
	Jitter string `key:"jitter" enum:"full equal none" default:"full"`
	// Stop the relay after this many failures in a row. Default: never.
	MaxAttempts int `key:"max_attempts"`
}

// Payload holds the keys that shape what a destination sends.
type Payload struct {
	// What to send in place of the message's body.
	Body Template `key:"body" is:"body"`
	// Headers to set, on top of the message's own.
	Headers Map[Template] `key:"headers" is:"header"`
}
