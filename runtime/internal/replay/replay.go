// Package replay sends dead letters again, for the admin API and the workbench.
package replay

import (
	"context"

	"github.com/hikyakuc/hikyakuc/internal/dlq"
	"github.com/hikyakuc/hikyakuc/runtime/internal/control"
)

// One replays a letter, to a destination if one is named. The result is not masked.
func One(ctx context.Context, r control.Relay, letter dlq.Letter, to string) dlq.Result {
	result := dlq.Result{Line: letter.Line, ID: letter.Message.ID(), Status: dlq.Invalid}
	if rep, err := r.Replay(ctx, letter.Message, to); err != nil {
		result.Error = err.Error()
	} else {
		result.Status, result.Error = rep.Status, rep.Error
	}
	return result
}
