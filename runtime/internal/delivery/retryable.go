package delivery

import (
	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Retryable reports whether r retries err, for what is tried outside a destination.
func Retryable(r *settings.Retry, err error) bool { return retryable(r, driver.Classify(err)) }
