package workbench

import (
	"cmp"
	"context"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/dlq"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/admin"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
)

func (b *bench) replay(ctx context.Context, o *order.Replay) (err error) {
	r, err := b.open(relay.NeedsEverything)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, cli.WithStatus(cli.ExitInfrastructure, r.Close())) }()
	if o.To != "" {
		if _, err := theOne("--to", o.To, "destination", b.destinations()); err != nil {
			return err
		}
	}
	return o.Letters.Replay(b.colors, b.JSON, func(letter dlq.Letter) (dlq.Result, error) {
		result := admin.ReplayOne(ctx, r, letter, o.To)
		result.Error = r.Mask(result.Error)
		return result, nil
	})
}

func (b *bench) destinations() (names []string) {
	for _, d := range b.config.Destinations {
		names = append(names, d.Settings.Name)
	}
	return names
}
