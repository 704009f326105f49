// Package offline is how the workbench drives a relay that has no running sources.
package offline

import (
	"context"
	"errors"

	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// ErrEnvironment marks secrets or variables that are missing or not valid.
var ErrEnvironment = errors.New("the environment lacks what the spec needs")

// Options say how to open a relay.
type Options struct {
	EnvFile  string
	Vars     map[string]string
	Needs    Needs
	LogLevel string
}

// Needs says which secrets and variables a command cannot do without.
type Needs uint8

// Any other that is missing reads as empty.
const (
	Everything Needs = iota
	Models
	Nothing
)

// A Relay is safe for concurrent use. Its reports are not masked.
type Relay interface {
	// DryRun puts m through the routes of a source, or only the one named. It
	// asks models and reads stores, and neither delivers nor writes to a store.
	DryRun(ctx context.Context, source, route string, m *message.Message) (*report.Message, error)
	// Route is DryRun for real. It skips dedupe.
	Route(ctx context.Context, source, route string, m *message.Message) (*report.Message, error)
	// Mask hides the relay's secrets in text.
	Mask(text string) string
	Close() error
}
