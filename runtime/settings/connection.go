package settings

import "time"

// Reconnect says how a source connects again.
type Reconnect struct {
	// The first wait, which doubles after each failure. Default: 500ms.
	Backoff time.Duration `key:"backoff"`
	// The longest wait. Default: 30s.
	MaxBackoff time.Duration `key:"max_backoff"`
	// How much of each wait is random: all, half or none of it. Default: full.
	Jitter string `key:"jitter" enum:"full equal none"`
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
