package settings

import (
	"cmp"
	"time"
)

// AI holds the keys of an ai router.
type AI struct {
	// ai: a decision model, which gives probabilities, or any chat model.
	Engine string `key:"engine,fixed,wired" enum:"decision generative" default:"decision"`
	// ai: provider/name. Default: models.decision, or models.default for the generative engine.
	Model string `key:"model,wired" is:"model"`
	// ai: the models to try next, in place of models.fallback.
	FallbackModels []string `key:"fallback_models,wired" is:"model"`
	// ai: what the model is told before each question.
	Instructions string `key:"instructions"`
	// ai: what the model is shown of a message. Default: its body.
	State Template `key:"state" is:"body"`
	// ai: the state is JSON, and is sent as such when there is no history.
	StateJSON bool `key:"state_json"`
	// ai: the destinations that the model may pick.
	Candidates []Candidate `key:"candidates"`
	// ai: pick every candidate that reaches min_confidence, and not just one.
	Multi bool `key:"multi"`
	// ai: the least probability that counts as sure. Default: 0, or 0.5 with multi.
	MinConfidence float64 `key:"min_confidence" max:"1"`
	// ai: the least lead over the second candidate that counts as sure.
	MinMargin float64 `key:"min_margin" max:"1"`
	// ai: limits on the state.
	Input AIInput `key:"input"`
	// ai: the time allowed for the whole decision.
	Timeout time.Duration `key:"timeout" default:"10s"`
	// ai: reuse decisions.
	Cache *Cache `key:"cache"`
	// ai: the destinations when the model is not sure. Without it, the next router decides.
	OnLowConfidence []string `key:"on_low_confidence,fixed" is:"destination"`
	// ai: let the next router decide even if on_low_confidence is set.
	FallbackOnLowConfidence bool `key:"fallback_on_low_confidence"`
	// ai and learned: note the decision in the attribute ai.shadow, and let the next router decide.
	Shadow bool `key:"shadow,fixed"`
	// ai: limits on spending. Past one, the next router decides.
	Budget AIBudget `key:"budget"`
}

func (a *AI) setDependentDefaults() {
	if a.Multi {
		a.MinConfidence = cmp.Or(a.MinConfidence, 0.5)
	}
}

// Candidate is a destination that a model may pick.
type Candidate struct {
	// The destination.
	Name string `key:"name,required,fixed" is:"destination"`
	// Which messages belong there.
	Description string `key:"description,required"`
}

// AIInput limits what a model is shown.
type AIInput struct {
	// The most text sent, history included. Past messages are shortened first.
	MaxBytes Size `key:"max_bytes" default:"8KiB"`
	// JSONPaths whose values no model, record or log may see.
	Redact []string `key:"redact,fixed" is:"jsonpath"`
	// The kinds of personal data that are replaced inside text, before any model, record, cache or log.
	Scrub []string `key:"scrub,fixed" enum:"email phone card iban ip"`
	// The headers to show.
	Headers []string `key:"headers" is:"token"`
}

// Cache reuses a model's decisions.
type Cache struct {
	// Where they are kept. Default: in this process.
	Store string `key:"store,fixed" is:"store"`
	// What makes two messages alike. Default: all that the model would be sent.
	Key Template `key:"key" is:"key"`
	// How long one is kept.
	TTL time.Duration `key:"ttl" default:"10m"`
	// How many this process keeps, without a store.
	Size int `key:"size" default:"10000"`
}

// AIBudget limits what a route spends on models.
type AIBudget struct {
	// Requests in each minute of the clock.
	MaxCallsPerMinute int `key:"max_calls_per_minute"`
	// Tokens in each hour of the clock, counted by each process.
	MaxTokensPerHour int `key:"max_tokens_per_hour"`
	// Money in each day of UTC, by models.prices.
	MaxCostPerDay float64 `key:"max_cost_per_day"`
	// Where replicas share the count of requests and the day's cost. Default: nowhere.
	Store string `key:"store,fixed" is:"store"`
}

// History remembers the past calls of each key.
type History struct {
	// Where it is kept. Default: the first store.
	Store string `key:"store,fixed" is:"store"`
	// Whose history a message belongs to. If any field in it is missing, there is none.
	Key Template `key:"key,required" is:"key"`
	// The part of it that is read.
	Window Window `key:"window"`
	// How long a record is kept. Required, unless an earlier router of the route sets it.
	TTL time.Duration `key:"ttl"`
	// What a record holds.
	Record HistoryRecord `key:"record"`
	// Sends a follow-up where the last message went.
	Sticky Sticky `key:"sticky"`
	// When the store cannot be read: decide without history, or let the next router decide.
	OnStoreError string `key:"on_store_error" enum:"ignore fallback" default:"ignore"`
}

// Window is the part of a history that is read.
type Window struct {
	// The number of newest records.
	MaxEntries int `key:"max_entries" default:"10"`
	// The age of the oldest. Default: ttl.
	MaxAge time.Duration `key:"max_age"`
}

// HistoryRecord says what a record holds of the message.
type HistoryRecord struct {
	// The state after input.redact, the summary, or nothing.
	State string `key:"state,fixed" enum:"redacted summary none" default:"redacted"`
	// The text to keep, with state: summary.
	Summary Template `key:"summary"`
}

// Sticky sends a follow-up where the last message of its key went.
type Sticky struct {
	// Turns it on.
	Enabled bool `key:"enabled"`
	// Ask the model whether a message is a follow-up, or take every one for that.
	Mode string `key:"mode" enum:"model always_last off" default:"model"`
	// The least probability that counts as a follow-up.
	FollowUpThreshold float64 `key:"follow_up_threshold" max:"1" default:"0.8"`
}
