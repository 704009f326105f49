// Package stores is the contract for a relay's shared state: routing history,
// cached decisions, dedupe keys and counters.
//
// Every method is safe for concurrent use and returns soon after its context
// ends. A relay survives any error of a store. Package storetest holds a store
// to this contract.
package stores

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

// ErrNotFound says that no record has the message id.
var ErrNotFound = errors.New("no record of that message")

// ErrForgotten says that a record was discarded, because its key was forgotten
// at or after the record's time.
var ErrForgotten = errors.New("the key has been forgotten")

// TombstoneTTL is how long a store remembers that a key was forgotten.
const TombstoneTTL = time.Hour

// A HistoryStore keeps the past calls of each key of each route.
type HistoryStore interface {
	// Append adds rec as the newest record. One with the same MsgID is replaced
	// in place instead, and keeps its feedback unless rec has some, so Append may
	// be repeated. It returns [ErrForgotten] if rec came too late.
	Append(ctx context.Context, route, key string, rec CallRecord, o AppendOptions) error
	// Recent returns the newest records within w, oldest first. It skips any that it cannot read.
	Recent(ctx context.Context, route, key string, w Window) ([]CallRecord, error)
	// Feedback sets fb on the message's record in every route, and returns one
	// of them, or [ErrNotFound].
	Feedback(ctx context.Context, msgID string, fb Feedback) (CallRecord, error)
	// Forget removes all trace of a key but a tombstone, which holds the time for [TombstoneTTL].
	Forget(ctx context.Context, route, key string) error
	// Records calls fn with each record of a route, or of all if route is empty,
	// that is not older than since. It stops at fn's first error and returns it.
	Records(ctx context.Context, route string, since time.Time, fn func(CallRecord) error) error
}

// A KV keeps values that expire. A ttl is always positive.
type KV interface {
	Get(ctx context.Context, k string) ([]byte, bool, error)
	// SetNX sets k unless it exists, and reports whether it did.
	SetNX(ctx context.Context, k string, v []byte, ttl time.Duration) (bool, error)
	// Incr adds one to a counter, which Get reads as decimal text, and returns it.
	// The ttl applies only when the counter is created.
	Incr(ctx context.Context, k string, ttl time.Duration) (int64, error)
}

// A Deleter is a KV that can remove a key.
type Deleter interface {
	Delete(ctx context.Context, k string) error
}

// A Swapper is a KV that can replace a value, as leases and checkpoints need.
type Swapper interface {
	Set(ctx context.Context, k string, v []byte, ttl time.Duration) error
	// CompareAndSwap replaces k's value and ttl if the value is old, and reports
	// whether it did. A nil next removes k.
	CompareAndSwap(ctx context.Context, k string, old, next []byte, ttl time.Duration) (bool, error)
}

// A Store is all that a relay asks of a store.
type Store interface {
	HistoryStore
	KV
	Deleter
	Swapper
	// Health returns why the store is not working, from what it has seen. It does not block.
	Health() error
	Close() error
}

// An Opener opens a store for the relay of that name. It must not need a server to be up.
type Opener func(relay string, log *slog.Logger) (Store, error)
