// Package forward decides which headers of a listener's caller reach a destination.
package forward

import (
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Policy belongs to one destination. It is safe for concurrent use.
type Policy struct{}

// New returns the policy of a destination, whose driver (for a group, the first member's) is open.
func New(*host.Host, settings.Destination, driver.Destination) *Policy { return new(Policy) }

// Apply edits a hop's own copy of a message, after the hop's transforms.
func (*Policy) Apply(*message.Message) {}
