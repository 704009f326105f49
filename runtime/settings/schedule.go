package settings

import "time"

// Schedule is a source that makes a message at set times. Set cron or interval.
type Schedule struct {
	// Minute, hour, day of month, month and day of week, or a name such as @daily.
	Cron string `key:"cron"`
	// The time between messages, at least 1s.
	Interval time.Duration `key:"interval"`
	// The time zone of cron, such as Europe/Madrid.
	Timezone string `key:"timezone" default:"UTC"`
	// The body of each message.
	Body string `key:"body" default:"{}"`
	// The headers of each message.
	Headers Map[string] `key:"headers" is:"header"`
}

func (Schedule) driver() {}
