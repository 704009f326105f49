// Package plugin is for writing new types of source, destination and store, and the functions of go steps.
//
// A plugin is a package with a function
//
//	func Plugin() plugin.Plugin
//
// A spec's plugins[].package compiles it into the relay. For plugins[].command,
// a main package passes it to serve.Main. Retries, breakers, acks and dead
// letters belong to the relay either way.
package plugin

import (
	"context"
	"errors"
	"log/slog"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/stores"
)

// A Plugin is the types that it adds. Stores work only in a package.
type Plugin struct {
	Sources      []Type[Source]
	Destinations []Type[Destination]
	Stores       []Type[stores.Store]
}

// A Type is one that a spec can name.
type Type[T any] struct {
	Name, Description string
	// OptionsSchema, if set, is a JSON Schema that the options must fit.
	OptionsSchema string
	// Open is called for each use of the type, and again after a failure or a
	// reload. It should not need a remote system to be up.
	Open func(Config) (T, error)
}

// Config is what the spec says of one source, destination or store.
type Config struct {
	Relay, Name string
	// Options is a JSON object, with secrets and variables filled in.
	Options []byte
	// Ack is that of a source: "delivered" or "accepted".
	Ack string
	Log *slog.Logger
}

// A Message is a body with its envelope. [message.New] makes one.
type Message = message.Message

// Drop is what the function of a go step returns to filter its message out.
var Drop = transform.ErrDrop

// A Source brings messages in.
type Source interface {
	// Run emits until ctx ends. Returning nil before that says that there are no
	// more. After an error the source is closed and opened again, unless that wraps [ErrFatal].
	Run(ctx context.Context, emit Emit) error
	// Close is called once every message has been settled.
	Close() error
}

// Emit hands m over, and waits while the relay is full. Unless it fails, settle
// is called once, on any goroutine and perhaps after Run has returned. If final
// is false there, the message must be emitted again. An error means that Run should return.
type Emit func(m *Message, settle func(final bool)) error

// ErrFatal marks an error of a source that must stop the relay.
var ErrFatal = errors.New("the source cannot go on")

// A Checker is a source or destination that can say whether it is well.
type Checker interface {
	Check(ctx context.Context) error
}
