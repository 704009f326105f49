package transform

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// ApplyUnder is Apply with another on_filter_error. A destination's steps take that of each message's route.
func (l *List) ApplyUnder(ctx context.Context, m *message.Message, onFilterError string) error {
	under := *l
	under.onFilterError = onFilterError
	return under.Apply(ctx, m)
}
