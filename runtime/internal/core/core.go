// Package core is what a relay lends to the features that keep or make messages of their own.
package core

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Relay has its routes and destinations open.
type Relay interface {
	// Destination returns nil if none has the name.
	Destination(name string) *delivery.Destination
	// Bury stores a dead letter for from's message, which has failed as it says.
	// With no destination, it is one that no route could take.
	Bury(destination string, it delivery.Item, from delivery.Provenance) error
	// Resume returns from's message as its route would leave it.
	Resume(ctx context.Context, from delivery.Provenance) (*message.Message, error)
	// OnFilterError returns that key of a route.
	OnFilterError(route string) string
	// Stalls reports whether m would go to a destination that is not answering, or to one for which also holds.
	Stalls(m *message.Message, also func(destination string) bool) bool
}

// An Extension is opened before the sources are.
type Extension interface {
	Open(h *host.Host, r Relay) error
}

// A Disk keeps the messages of every source until they are finished.
type Disk interface {
	Open(h *host.Host, r Relay, s settings.Buffer, destinations []settings.Destination) error
	// Stage returns the way in for a source, which also keeps order and acks what is accepted.
	Stage(settings.Source) intake.Stage
	// Start begins on the backlog.
	Start()
}
