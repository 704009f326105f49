// Package step is a go step that does nothing, to measure the call.
package step

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/plugin"
)

// Nothing leaves a message as it is.
func Nothing(context.Context, *plugin.Message) error { return nil }
