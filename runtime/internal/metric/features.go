package metric

// The metrics of the optional parts of delivery.
var (
	Hedges        = &Desc{Name: "hedges_total", Help: "Members started beside a slow or failed one.", Labels: []string{"destination"}}
	MemberHealthy = &Desc{Name: "member_healthy", Help: "1 while a member passes its health check.", Labels: []string{"destination", "member"}}
	Shadow        = &Desc{Name: "shadow_total", Help: "Shadow copies, by outcome.", Labels: []string{"destination", "outcome"}}
	Notifications = &Desc{Name: "notifications_total", Help: "Alerts, by outcome.", Labels: []string{"event", "outcome"}}
	Reloads       = &Desc{Name: "reloads_total", Help: "Reloads, by outcome.", Labels: []string{"outcome"}}
	Evictions     = &Desc{Name: "store_evictions_total", Help: "Keys that a full memory store dropped before their ttl.", Labels: []string{"store"}}
	Delayed       = &Desc{Name: "delayed_messages", Help: "Messages that are not due yet.", Labels: []string{"destination"}}
	Held          = &Desc{Name: "held_messages", Help: "Messages on disk that wait for a destination.", Labels: []string{"destination"}}
	DiskBytes     = &Desc{Name: "buffer_bytes", Help: "Size of the messages on disk."}
	RateLimitWait = &Desc{
		Name: "rate_limit_wait_seconds", Help: "Waits for a token.", Labels: []string{"destination"},
		Buckets: []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30},
	}
	BatchSize = &Desc{
		Name: "batch_size", Help: "Messages in a batch.", Labels: []string{"destination"},
		Buckets: []float64{1, 5, 10, 25, 50, 100, 250, 500, 1000},
	}
)
