// Package pricing holds the shop's rules for prices.
package pricing

import (
	"context"
	"encoding/json"

	"github.com/hikyakuc/hikyakuc/runtime/plugin"
)

const largeQuoteCents = 100_000

// Apply takes a tenth off a large quote, and drops an empty one.
func Apply(_ context.Context, m *plugin.Message) error {
	var quote struct {
		Customer string `json:"customer"`
		Cents    int64  `json:"cents"`
	}
	if err := json.Unmarshal(m.Body(), &quote); err != nil {
		return err
	}
	if quote.Cents == 0 {
		return plugin.Drop
	}
	if quote.Cents >= largeQuoteCents {
		quote.Cents -= quote.Cents / 10
	}
	body, err := json.Marshal(quote)
	if err != nil {
		return err
	}
	m.SetBody(body)
	return nil
}
