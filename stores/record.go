package stores

import "time"

// RecordVersion is the version of the JSON form of a [CallRecord].
const RecordVersion = 1

// A CallRecord is one routed message.
type CallRecord struct {
	Version int       `json:"v"`
	MsgID   string    `json:"msg_id"`
	At      time.Time `json:"at"` // when the router decided
	Route   string    `json:"route"`
	Key     string    `json:"key"`
	// State is the redacted state, a summary, or empty.
	State string `json:"state,omitempty"`
	// Decision is empty if no model had a part in it.
	Decision []Answer `json:"decision"`
	Model    string   `json:"model"`
	// DeliveredTo names the destinations that took the message, fallbacks included.
	DeliveredTo []string `json:"delivered_to"`
	// Outcome is delivered, fallback, dlq or low_confidence.
	Outcome  string    `json:"outcome"`
	Feedback *Feedback `json:"feedback,omitempty"`
	// CacheKey is where the decision is cached, so that it can be dropped with the record.
	CacheKey string `json:"cache_key,omitempty"`
}

// An Answer is what a model made of one candidate.
type Answer struct {
	Candidate string  `json:"candidate"`
	P         float64 `json:"p"`
	Chosen    bool    `json:"chosen,omitempty"`
	// Margin is the lead of a single choice's winner.
	Margin float64 `json:"margin,omitempty"`
}

// Feedback says where a message should have gone.
type Feedback struct {
	Correct []string `json:"correct"`
	Note    string   `json:"note,omitempty"`
	// Source is api, cli, destination, or what the caller of the API said.
	Source string    `json:"source,omitempty"`
	At     time.Time `json:"at"`
}

// A Window bounds a read. A zero field is no bound.
type Window struct {
	MaxEntries int
	MaxAge     time.Duration
}

// AppendOptions bound what a key keeps.
type AppendOptions struct {
	// MaxEntries is the size of the window. Twice as many records are kept.
	MaxEntries int
	// TTL is how long the key outlives this append. Records older than it are dropped.
	TTL time.Duration
	// Dropped, if set, is called before Append returns with each record that it dropped.
	Dropped func(CallRecord)
}
