package relay

import (
	"context"
	"errors"
	"log/slog"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// ErrEnvironment marks secrets or variables that are missing or not valid.
var ErrEnvironment = errors.New("the environment lacks what the spec needs")

// OfflineOptions say how to open a relay.
type OfflineOptions struct {
	EnvFile  string
	Vars     map[string]string
	Needs    Needs
	LogLevel string
	// Log, if set, takes the place of stderr. Its records are not masked.
	Log slog.Handler
	// Intercept, if set, adds to the context of all the relay's work.
	Intercept func(context.Context) context.Context
}

// Needs says which secrets and variables a command cannot do without.
type Needs uint8

// Any other that is missing reads as empty.
const (
	NeedsEverything Needs = iota
	NeedsModels
	NeedsNothing
)

// An OfflineRelay has its routes and destinations open.
type OfflineRelay interface {
	host.Operator
	// Receive is Route for all of a source's routes, behind its dedupe. A repeat has the status duplicate.
	Receive(ctx context.Context, source string, m *message.Message) (*report.Message, error)
	// Intake returns the way in of a source, as its driver has it, or nil.
	Intake(source string) driver.Intake
	// Mask hides the relay's secrets in text.
	Mask(text string) string
	// Part lends the relay to a driver or router that the caller opens.
	Part(kind, name string) *host.Host
	Close() error
}
