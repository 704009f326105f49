package send

import (
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// An AttemptLog hears of each attempt for an item.
type AttemptLog interface {
	// Attempted may be called by hedged attempts at the same time.
	Attempted(endpoint string, start time.Time, took time.Duration, reply *driver.Reply, err error)
	// Packed returns the log of an item that stands for several.
	Packed([]*Item) AttemptLog
}
