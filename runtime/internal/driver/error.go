package driver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"syscall"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
)

// Class is the broad kind of a failed attempt.
type Class uint8

// Unless a tag says otherwise, all but Permanent are retried.
const (
	Transient Class = iota
	RateLimited
	Timeout
	Permanent
)

func (c Class) String() string {
	return [...]string{"transient", "rate_limited", "timeout", "permanent"}[c]
}

// An Error is a failed attempt, described for the retry policy.
type Error struct {
	Class Class
	// Final, beside Permanent, rules out fallbacks too, and whatever retry_on says.
	Final bool
	// Refusal, beside Permanent, says that the receiver refuses the relay and not
	// this message, as with a bad login or a missing topic. That is an outage.
	Refusal bool
	// Local says that the relay itself lacked something, such as a descriptor. The
	// attempt is made again, and counts against neither the message nor the receiver.
	Local bool
	// Tags are what retry_on and never_on match. Those of the class are implied.
	Tags []string
	// RetryAfter is how long the receiver asked to be left alone.
	RetryAfter time.Duration
	// NotSooner says that max_backoff must not shorten RetryAfter.
	NotSooner bool
	// Answered, beside Transient, says that the receiver works, and that only its answer to this
	// message was of no use. That is retried, but opens no breaker and starts no outage.
	Answered bool
	// Detail is what the receiver said. It may quote the message, so it goes only
	// to dead letters and the debug log.
	Detail string
	// Reroute is the [RerouteHeader] of the receiver's answer.
	Reroute string
	Err     error
}

// ShowsHealth reports whether e shows that the receiver is alive, so that it passes for a breaker.
func (e *Error) ShowsHealth() bool { return e.Class == Permanent || e.Answered }

// A ServiceError is that of a step or a router whose call to a service failed.
type ServiceError interface {
	error
	// Failure describes the call as if it had been an attempt.
	Failure() *Error
}

// Fail returns err with a class and tags.
func Fail(class Class, err error, tags ...string) *Error {
	return &Error{Class: class, Tags: tags, Err: err}
}

// Refuse returns err as a refusal of the relay itself.
func Refuse(err error, tags ...string) *Error {
	return &Error{Class: Permanent, Refusal: true, Tags: tags, Err: err}
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Classify returns the [*Error] in err, or else takes err for a fault of the network.
func Classify(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Fail(Timeout, err)
	}
	e := Fail(Transient, err, "connect")
	e.Local = errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOBUFS)
	return e
}

// TemplateError returns the error for a key whose template failed.
func TemplateError(key string, err error) *Error {
	return Fail(Permanent, fmt.Errorf("%s: %w", key, err), "template")
}

// StatusError returns the error for an HTTP status outside 2xx.
func StatusError(status int) *Error {
	code := strconv.Itoa(status)
	e := Fail(Transient, errors.New("status "+code), code)
	switch status / 100 {
	case 4:
		e.Class, e.Tags = Permanent, append(e.Tags, "4xx")
	case 5:
		e.Tags = append(e.Tags, "5xx")
	}
	switch status {
	case 304: // the answer to the message's own If-None-Match
		e.Class = Permanent
	case 401, 403:
		e.Refusal = true
	case 408, 504:
		e.Class = Timeout
	case 429:
		e.Class = RateLimited
	}
	return e
}

// Explain returns the text of err with the values that it is about, and what the
// receiver said. Only dead letters, the debug log and an operator's commands may show it.
func Explain(err error) string {
	text := secret.DetailOf(err)
	if e, ok := errors.AsType[*Error](err); ok && e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// Loggable returns the text of err as log may show it: with values only at the level debug.
func Loggable(log *slog.Logger, err error) string {
	if log.Enabled(context.Background(), slog.LevelDebug) {
		return Explain(err)
	}
	return err.Error()
}
