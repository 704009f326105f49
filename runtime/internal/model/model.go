// Package model is the contract between the ai router and the models that it asks.
//
// A provider makes one request for each question, and classifies its failure.
// Retries, fallbacks, budgets and thresholds belong to the router.
package model

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Model answers questions. It is safe for concurrent use. Making one opens
// nothing, and it never panics for want of a key.
type Model interface {
	// Name is provider/name, as in the spec.
	Name() string
	// Ask sends exactly one request. An error that is no [*Error] counts as a fault of the network.
	Ask(ctx context.Context, q *Question) (*Answer, error)
}

// Env is where a provider's constructor finds what the spec does not say.
type Env interface {
	// Key returns the first of names that is a declared secret or is set in the
	// environment, and keeps it out of logs. It is empty if there is none.
	Key(names ...string) string
	// Lookup returns a variable of the environment, or "".
	Lookup(name string) string
	// Missing stops the relay from starting, saying what it needs.
	Missing(what string)
}

// A Question asks where the last of some turns belongs.
type Question struct {
	// System is the route's instructions and, with history, a line that explains the turns.
	System string `json:"system,omitempty"`
	// Turns alternate between user and model, and end with the user's message to be routed.
	Turns []Turn `json:"turns"`
	// JSON says that there is one turn, and that its content is a JSON value.
	JSON bool `json:"json,omitempty"`

	// FollowUp asks only whether the last turn follows up an earlier one.
	FollowUp bool `json:"follow_up,omitempty"`
	// Otherwise it asks for one of the candidates, or with Multi, for any number.
	Candidates []settings.Candidate `json:"candidates,omitempty"`
	Multi      bool                 `json:"multi,omitempty"`
}

// A Turn is a message (Role "user"), or what was done with one ("model"), in Content.
type Turn = decision.Turn

// An Answer is a model's reply, checked against the question.
type Answer struct {
	// Model is the model that answered, as provider/name.
	Model string `json:"model"`
	// P has a probability from 0 to 1 for each candidate, or the one of a follow-up.
	P []float64 `json:"p"`
	// Choice is the index of the winner of a single choice.
	Choice int    `json:"choice"`
	Reason string `json:"reason,omitempty"`
	// Tokens is input and output together.
	Tokens int `json:"tokens,omitempty"`
	// OutputTokens is the part of Tokens that is output.
	OutputTokens int `json:"output_tokens,omitempty"`
}

// Reason is the kind of a failure, as metrics name it.
type Reason string

// The first four are worth another try.
const (
	RateLimited     Reason = "rate_limited"
	Unavailable     Reason = "unavailable"
	Timeout         Reason = "timeout"
	BadOutput       Reason = "bad_output"
	NotFound        Reason = "not_found"
	Auth            Reason = "auth"
	InvalidArgument Reason = "invalid_argument"
	Other           Reason = "error"
)

// An Error is a failed request. Its text holds no key, and nothing of the turns.
type Error struct {
	Reason     Reason
	RetryAfter time.Duration
	// NoRetry says that the server asked for no other try.
	NoRetry bool
	// Garbled, beside BadOutput, says that the fault is the server's and not the model's, as with a stream that breaks off.
	Garbled bool
	// Tokens is what an unusable answer cost, and OutputTokens the part of that which is output.
	Tokens, OutputTokens int
	Err                  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Retryable reports whether the same model may do better next time.
func (e *Error) Retryable() bool {
	return !e.NoRetry && (e.Reason == BadOutput || e.ServerFailed())
}

// ServerFailed reports whether the server is down, overloaded or broken, whatever it is asked.
func (e *Error) ServerFailed() bool {
	return e.Reason == RateLimited || e.Reason == Unavailable || e.Reason == Timeout || e.Garbled
}

// Failure makes e a [driver.ServiceError].
func (e *Error) Failure() *driver.Error {
	switch e.Reason {
	case RateLimited:
		return &driver.Error{Class: driver.RateLimited, RetryAfter: e.RetryAfter, NotSooner: true, Err: e}
	case Unavailable, Timeout:
		return &driver.Error{Class: driver.Transient, RetryAfter: e.RetryAfter, NotSooner: true, Err: e}
	case Auth, NotFound:
		return driver.Refuse(e)
	}
	return driver.Fail(driver.Permanent, e)
}

// Classify returns the [*Error] in err, or else takes err for a fault of the network.
func Classify(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &Error{Reason: Timeout, Err: err}
	}
	return &Error{Reason: Unavailable, Err: err}
}

// ReasonOf returns the kind of failure that an HTTP status is.
func ReasonOf(status int) Reason {
	switch status {
	case http.StatusPaymentRequired, http.StatusTooManyRequests:
		return RateLimited
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return Timeout
	case http.StatusUnauthorized, http.StatusForbidden:
		return Auth
	case http.StatusNotFound:
		return NotFound
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return Other
	}
	switch status / 100 {
	case 4:
		return InvalidArgument
	case 5:
		return Unavailable
	}
	return Other
}
