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
	// Outcome is delivered, fallback, held, filtered, failed, dlq or low_confidence.
	Outcome string `json:"outcome"`
	// Router is the type of the router that decided: ai, learned, rules, static or sticky.
	// The earliest records lack it, and all the fields from here to Passed.
	Router string `json:"router,omitempty"`
	// To names the destinations that the router picked, and Why gives its reason.
	To  []string `json:"to,omitempty"`
	Why string   `json:"why,omitempty"`
	// Sure marks a model's own sure decision, cached or not.
	Sure bool `json:"sure,omitempty"`
	// Sticky marks a message that followed the one before it.
	Sticky bool `json:"sticky,omitempty"`
	// Follow is where a follow-up goes. It is empty unless a real choice was delivered.
	Follow []string `json:"follow,omitempty"`
	// Passed lists the earlier routers of the route, in order.
	Passed   []Pass    `json:"passed,omitempty"`
	Feedback *Feedback `json:"feedback,omitempty"`
	// CacheKey is where the decision is cached, so that it can be dropped with the record.
	CacheKey string `json:"cache_key,omitempty"`
}

// A Pass says why a router left a message to the next.
type Pass struct {
	Router string `json:"router"`
	Why    string `json:"why"`
	// Answers has the likeliest few candidates, if the router came that far.
	Answers []Answer `json:"answers,omitempty"`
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
