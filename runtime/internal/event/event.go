// Package event holds what a relay and its journal tell each other. It keeps
// SQL out of the relays that have no journal.
package event

import (
	"context"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A Journal is safe for concurrent use. It masks secrets in what it is given.
type Journal interface {
	// Open does not need a remote database to be up. The host closes the journal.
	Open(*host.Host, Relay) error
	// Check reports whether a journal that is not open could be. Its second argument is unused, as in a driver.Checker.
	Check(context.Context, string) error
	// NewEntry returns the entry of a message that arrives now.
	NewEntry(*message.Message) *Entry
	// Record does not block. It drops the change if too many wait to be written.
	Record(Change)
	// Keep returns when the change is durable.
	Keep(context.Context, Change) error
}

// A Relay is what a journal needs of its relay.
type Relay interface {
	// Resend returns when the message is finished. Failed means that it should be tried again later.
	// An error means that it cannot be sent.
	Resend(Resend) (Status, error)
	// Redactions returns the functions that hide what steps keep private of a source's messages.
	Redactions(source string) []func(*message.Message)
	// Names returns those that the spec declares.
	Names() Names
}

// Names are those of a relay's parts.
type Names struct{ Sources, Routes, Destinations []string }

// A Resend is a message to be sent again.
type Resend struct {
	Entry *Entry
	// Message is a dead letter if IsLetter is set, and otherwise the message as received.
	Message  *message.Message
	IsLetter bool
	// To, if set, is the only destination that gets it.
	To string
}

// Status is the state of a delivery or of an entry. The numbers are stored, so they never change.
type Status uint8

// An entry has the greatest status among its deliveries, as [Status.OfEntry] gives it.
const (
	Routed   Status = iota // the wait for a route is over
	Filtered               // by a filter
	Resent                 // its dead letter went another way
	Dropped                // it failed, and was not required
	Delivered
	Discarded
	Accepted
	Held
	DeadLettered
	Failed
	Duplicate
	Refused
)

func (s Status) String() string {
	return [...]string{"routed", "filtered", "resent", "dropped", "delivered", "discarded", "accepted", "held", "dead_lettered", "failed", "duplicate", "refused"}[s]
}

// IsFinal is false while a delivery is under way.
func (s Status) IsFinal() bool { return s != Accepted && s != Held }

// OfEntry returns the status of an entry whose greatest delivery has s.
func (s Status) OfEntry() Status {
	switch s {
	case Routed, Resent:
		return Filtered
	case Dropped:
		return Delivered
	case Discarded:
		return DeadLettered
	default:
		return s
	}
}

// An Entry stands for one arrival of a message.
type Entry struct {
	// Seq orders entries by time. It is 0 for a message that was read back from the
	// disk buffer, whose entry the journal finds by ID and ReceivedAt.
	Seq        int64
	ID, Source string
	ReceivedAt time.Time
	// IsPart says that ID ends in the indexes of a split.
	IsPart bool
	// IsResend says that the message is being sent again.
	IsResend bool

	// These belong to the journal.
	Dropped, Stored bool
}

// A Delivery names one delivery of an entry's message.
type Delivery struct {
	// Slot tells it from the entry's others. It is the same after a restart, and is not negative.
	Slot               int64
	Route, Destination string
	// Part is the id of the part, if the message was split.
	Part string
}

// A Change is news of an entry, or of one of its deliveries. The journal takes over all that it points to.
type Change struct {
	Entry *Entry
	// Message is set on the entry's first change.
	Message *message.Message
	Routes  []Route
	// Delivery, if set, is what the remaining fields are about.
	Delivery *Delivery
	Key      string
	Status   Status
	// Error holds no value of the message. Detail may.
	Error, Detail string
	Attempt       *Attempt
	Letter        *Letter
}

// A Route is what one route made of a message.
type Route struct {
	Route       string           `json:"route"`
	Filtered    bool             `json:"filtered,omitempty"`
	FilterError string           `json:"filter_error,omitempty"`
	Decision    *report.Decision `json:"decision,omitempty"`
	Parts       int              `json:"parts,omitempty"`
}

// An Attempt is one send, or a resend that failed before it could be sent.
type Attempt struct {
	At time.Time `json:"at"`
	// Endpoint is set if it is a fallback or a member of a group.
	Endpoint string `json:"endpoint,omitempty"`
	// Status is the code of the answer, or 0 if it had none.
	Status     int     `json:"status"`
	Error      string  `json:"error,omitempty"`
	DurationMS float64 `json:"duration_ms"`
	Answer     string  `json:"answer,omitempty"`
}

// A Letter is a dead letter. Those with the same reason and cause failed alike.
type Letter struct {
	Message       *message.Message
	Reason, Cause string
}
