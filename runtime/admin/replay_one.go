package admin

import (
	"context"

	"github.com/hikyakuc/hikyakuc/internal/dlq"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// ReplayOne replays a letter, to a destination if one is named. The result is not masked.
func ReplayOne(ctx context.Context, r host.Operator, letter dlq.Letter, to string) dlq.Result {
	result := dlq.Result{Line: letter.Line, ID: letter.Message.ID(), Status: dlq.Invalid}
	if rep, err := r.Replay(ctx, letter.Message, to); err != nil {
		result.Error = err.Error()
	} else {
		result.Status, result.Error = rep.Status, rep.Error
	}
	return result
}
