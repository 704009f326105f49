package settings

import (
	"cmp"
	"time"
)

// AI holds the keys of an ai router.
type AI struct {
	// ai: the kind of model. A decision model gives a probability for each candidate. With generative, any chat
	// model can be asked.
	Engine string `key:"engine,fixed,wired" enum:"decision generative" default:"decision"`
	// ai: the model, as provider/name. Default: models.decision, or models.default for the generative engine.
	Model string `key:"model,wired" is:"model"`
	// ai: the models to try, in order, when that one fails. Default: those in models.fallback.
	FallbackModels []string `key:"fallback_models,wired" is:"model"`
	// ai: what the model is told before each question.
	Instructions string `key:"instructions"`
	// ai: the text that the model is shown for each message, which is called its state. Default: the message's body.
	State Template `key:"state" is:"body"`
	// ai: send the state to the model as a JSON value and not as a string. It applies only when there is no history.
	StateJSON bool `key:"state_json"`
	// ai: the destinations that the model may pick.
	Candidates []Candidate `key:"candidates"`
	// ai: pick every candidate that reaches min_confidence, and not just one.
	Multi bool `key:"multi"`
	// ai: the model counts as unsure if its choice has a lower probability than this. Default: 0, or 0.5 with multi.
	MinConfidence float64 `key:"min_confidence" max:"1"`
	// ai: the model counts as unsure if its choice leads the second candidate by less probability than this.
	MinMargin float64 `key:"min_margin" max:"1"`
	// ai: limits how much of a message the model sees, and hides personal data from it.
	Input AIInput `key:"input"`
	// ai: the time allowed for the whole decision.
	Timeout time.Duration `key:"timeout" default:"10s"`
	// ai: reuse the decision for a message that is like an earlier one, without asking the model.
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
	// The most text that is sent to the model for one decision, history included. Past messages are shortened first.
	MaxBytes Size `key:"max_bytes" default:"8KiB"`
	// JSONPaths whose values no model, record or log may see.
	Redact []string `key:"redact,fixed" is:"jsonpath"`
	// The kinds of personal data that are replaced inside text, before any model, record, cache or log.
	Scrub []string `key:"scrub,fixed" enum:"email phone card iban ip"`
	// The names of the message's headers that the model is shown.
	Headers []string `key:"headers" is:"token"`
}

// Cache reuses a model's decisions.
type Cache struct {
	// The store that keeps the decisions. Default: the relay's own memory.
	Store string `key:"store,fixed" is:"store"`
	// Messages with the same key share a decision. Default: everything that the model would be sent.
	Key Template `key:"key" is:"key"`
	// How long a decision is kept.
	TTL time.Duration `key:"ttl" default:"10m"`
	// How many decisions are kept in memory, if there is no store.
	Size int `key:"size" default:"10000"`
}

// AIBudget limits what a route spends on models.
type AIBudget struct {
	// The most requests to models in each minute of the clock. Default: no limit.
	MaxCallsPerMinute int `key:"max_calls_per_minute"`
	// The most tokens in each hour of the clock. Each replica counts its own. Default: no limit.
	MaxTokensPerHour int `key:"max_tokens_per_hour"`
	// The most to spend in each UTC day, at the prices in models.prices. Default: no limit.
	MaxCostPerDay float64 `key:"max_cost_per_day"`
	// The store in which replicas share the count of requests and the day's cost. Without it, each counts its own.
	Store string `key:"store,fixed" is:"store"`
}

// History remembers the past calls of each key.
type History struct {
	// The store that keeps the history. Default: the first store.
	Store string `key:"store,fixed" is:"store"`
	// Messages with the same key share a history, as with {{.json.customer}}. A message that lacks a field of the
	// key has no history.
	Key Template `key:"key,required" is:"key"`
	// How much of the history is read for each decision.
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
	// How many of the newest records are read.
	MaxEntries int `key:"max_entries" default:"10"`
	// Records that are older than this are not read. Default: ttl.
	MaxAge time.Duration `key:"max_age"`
}

// HistoryRecord says what a record holds of the message.
type HistoryRecord struct {
	// What is kept of the message: its state after input.redact, the text of summary, or nothing.
	State string `key:"state,fixed" enum:"redacted summary none" default:"redacted"`
	// The text to keep, with state: summary.
	Summary Template `key:"summary"`
}

// Sticky sends a follow-up where the last message of its key went.
type Sticky struct {
	// Send a follow-up where the last message with its key went.
	Enabled bool `key:"enabled"`
	// With model, the model is asked whether a message is a follow-up. With always_last, every message counts as
	// one.
	Mode string `key:"mode" enum:"model always_last off" default:"model"`
	// With mode: model, a message counts as a follow-up if the model gives that at least this probability.
	FollowUpThreshold float64 `key:"follow_up_threshold" max:"1" default:"0.8"`
}
