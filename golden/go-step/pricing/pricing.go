// Package pricing has the function that the spec beside it calls.
package pricing

import (
	"bytes"
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/plugin"
)

// Apply puts the body in upper case.
func Apply(_ context.Context, m *plugin.Message) error {
	m.SetBody(bytes.ToUpper(m.Body()))
	return nil
}
