// Package decision holds what routers, history and reports tell each other.
package decision

import (
	"context"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/stores"
)

// A Detail says how a router came to its choice, or to none. Its JSON form is
// the attribute ai.decision, and what a cache keeps.
type Detail struct {
	Engine        string          `json:"engine"`
	Model         string          `json:"model"`
	Destinations  []string        `json:"destinations"`
	Confidence    float64         `json:"confidence"`
	Answers       []stores.Answer `json:"answers"`
	Reason        string          `json:"reason,omitempty"`
	LowConfidence bool            `json:"low_confidence,omitempty"`
	Sticky        bool            `json:"sticky,omitempty"`
	Cached        bool            `json:"cached,omitempty"`
	ModelHops     []string        `json:"model_hops,omitempty"`
	FollowUp      *float64        `json:"follow_up,omitempty"`
	HistoryTurns  int             `json:"history_turns,omitempty"`

	// Repeat says that the learned router knows the text, but for its numbers.
	Repeat bool `json:"-"`
	// Why is the decision in a sentence.
	Why string `json:"-"`
	// System and Turns are what the model was, or would have been, sent.
	System string `json:"-"`
	Turns  []Turn `json:"-"`
	// State is the message as the model sees it, and CacheKey where the decision is cached.
	State    string `json:"-"`
	CacheKey string `json:"-"`
	// Owner is the recorder of the router that made the detail.
	Owner Recorder `json:"-"`
}

// A Turn is a message, or what was done with one.
type Turn struct {
	Role    string `json:"role"` // user or model
	Content string `json:"content"`
}

// A Recorder keeps the history of a route, whichever of its routers decides.
type Recorder interface {
	// SetCatchAll names the destinations of the route's last resort, before any message.
	SetCatchAll(to []string)
	// Begin is called when a message has been routed, at the given time, by the last
	// of steps. It returns a function to call when the deliveries are over and before
	// the source hears of them, or nil if there is nothing to record.
	Begin(m *message.Message, at time.Time, steps []Step) func([]Delivery)
}

// A Step is what one router of a route made of a message.
type Step struct {
	// Router is its type, and Why its reason in a sentence.
	Router, Why string
	To          []string
	// CatchAll says that any message would have gone to To.
	CatchAll bool
	// Detail may be nil, or shared between messages.
	Detail *Detail
}

// A Delivery is what became of a message at one destination.
type Delivery struct {
	Destination string
	// ServedBy is the destination or fallback that took it, or empty.
	ServedBy string
	Filtered bool
	// Held says that it waits on disk.
	Held         bool
	DeadLettered bool
	// Reroute is where the receiver says that the message belongs.
	Reroute []string
}

type dryRunKey struct{}

// DryRun returns a context in which routers write to no store.
func DryRun(ctx context.Context) context.Context { return context.WithValue(ctx, dryRunKey{}, true) }

// IsDryRun reports whether ctx came from [DryRun].
func IsDryRun(ctx context.Context) bool { return ctx.Value(dryRunKey{}) != nil }
