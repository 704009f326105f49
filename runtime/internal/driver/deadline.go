package driver

import (
	"context"
	"time"
)

// TimedOut reports whether an attempt's deadline has passed, as opposed to its being cancelled.
func TimedOut(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}
