package send

import (
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// An AttemptLog hears of each attempt for an item. Hedged attempts call it at the same time.
type AttemptLog interface {
	Attempted(endpoint string, start time.Time, took time.Duration, reply *driver.Reply, err error)
}

// attemptLogs are those of the items that are packed into one.
type attemptLogs []AttemptLog

func (all attemptLogs) Attempted(endpoint string, start time.Time, took time.Duration, reply *driver.Reply, err error) {
	for _, log := range all {
		log.Attempted(endpoint, start, took, reply, err)
	}
}

// logOf returns the log of an item that stands for members, or nil if none has one.
func logOf(members []*Item) AttemptLog {
	var all attemptLogs
	for _, it := range members {
		if it.Log != nil {
			all = append(all, it.Log)
		}
	}
	if all == nil {
		return nil
	}
	return all
}
