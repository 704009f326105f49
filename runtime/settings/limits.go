package settings

import "time"

// The limits on waiting that no key sets. The relay enforces them, and `explain` reports them.
const (
	// ScriptPatience is how long a relay that reads only stdin or whole files waits out an outage.
	ScriptPatience = 15 * time.Minute
	// BlockingLimit is how long a message may fail for reasons that count against
	// it, while order lets no other be tried.
	BlockingLimit = time.Hour
)
