package workbench

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
)

func (b *bench) send(ctx context.Context, o *order.Send) (err error) {
	m, err := fromFlags(o.Message)
	if err != nil {
		return err
	}
	r, err := b.open(relay.NeedsEverything)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, cli.WithStatus(cli.ExitInfrastructure, r.Close())) }()
	to, err := theOne("--to", o.To, "destination", b.destinations())
	if err != nil {
		return err
	}
	rep, err := r.Send(ctx, to, m)
	if err != nil {
		return err
	}
	d := deliveryOf(rep)
	err = b.show(r, rep, func(w io.Writer) {
		b.describeDelivery(w, d)
		fmt.Fprintln(w, "outcome:", rep.Status)
	})
	switch {
	case err != nil || rep.Status == "delivered" && !d.Filtered:
		return err
	case rep.Status == "failed" && d.Required:
		return cli.WithStatus(cli.ExitInfrastructure, fmt.Errorf("the message was not dead-lettered either: %s", r.Mask(rep.Error)))
	}
	return &cli.Error{Status: cli.ExitNo}
}

// deliveryOf returns the one delivery in the report of a send. A shadow's has no details.
func deliveryOf(rep *report.Message) report.Delivery {
	if all := rep.Routes[0].Deliveries; len(all) > 0 {
		return all[0]
	}
	return report.Delivery{}
}
