package workbench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
)

func (b *bench) route(ctx context.Context, o *order.Route) (err error) {
	m, err := fromFlags(o.Message)
	if err != nil {
		return err
	}
	needs, run, changes := relay.NeedsEverything, relay.OfflineRelay.Route, []func(*relay.Config){}
	if o.DryRun {
		needs = relay.NeedsModels
		run = relay.OfflineRelay.DryRun
		changes = append(changes, noEndpoints)
	}
	r, err := b.open(needs, changes...)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, cli.WithStatus(cli.ExitInfrastructure, r.Close())) }()
	source, err := theOne("--source", o.Source, "source", b.sources())
	if err != nil {
		return err
	}
	rep, err := run(r, ctx, source, "", m)
	if err != nil {
		return err
	}
	if err := b.show(r, rep, func(w io.Writer) { b.describe(w, rep, o.DryRun) }); err != nil || rep.Status == "delivered" || rep.Status == "filtered" {
		return err
	}
	return &cli.Error{Status: cli.ExitNo}
}

func (b *bench) sources() (names []string) {
	for _, s := range b.config.Sources {
		names = append(names, s.Settings.Name)
	}
	return names
}

func (b *bench) describe(w io.Writer, rep *report.Message, dryRun bool) {
	for _, route := range rep.Routes {
		fmt.Fprintln(w, b.colors.Bold("route "+route.Route))
		if route.FilterError != "" {
			fmt.Fprintln(w, "  its filter failed, and kept the message:", cli.Text(route.FilterError, "    "))
		}
		for _, r := range route.Routers {
			b.describeRouter(w, r)
		}
		if route.Filtered {
			fmt.Fprintln(w, "  filtered out")
		}
		if route.Error != "" {
			fmt.Fprintln(w, " ", b.colors.Bad("failed:"), cli.Text(route.Error, "    "))
		}
		for _, p := range route.Plans {
			describePlan(w, p)
		}
		for _, d := range route.Deliveries {
			b.describeDelivery(w, d)
		}
	}
	fmt.Fprint(w, "outcome: ", rep.Status)
	if dryRun {
		fmt.Fprint(w, " (dry run: nothing was sent or recorded)")
	}
	fmt.Fprintln(w)
}

func (b *bench) describeRouter(w io.Writer, r report.Router) {
	verdict := "passed it on"
	if len(r.To) > 0 {
		verdict = b.colors.Good("chose " + strings.Join(r.To, ", "))
	}
	fmt.Fprintf(w, "  %s router %s: %s\n", r.Type, verdict, cli.Text(r.Why(), "    "))
	d := r.Detail
	if d == nil {
		return
	}
	line := func(label, text string) {
		fmt.Fprintf(w, "    %-7s %s\n", label+":", cli.Text(text, strings.Repeat(" ", 12)))
	}
	if d.System != "" {
		line("system", d.System)
	}
	for _, t := range d.Turns {
		line(t.Role, t.Content)
	}
	for _, hop := range d.ModelHops {
		line("failed", hop)
	}
	if d.Model != "" {
		fmt.Fprintln(w, "    answers of", cli.Text(d.Model, ""))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if d.FollowUp != nil {
		fmt.Fprintf(table, "      (follow-up)\t%s\t%.2f\n", cli.Bar(*d.FollowUp, 20), *d.FollowUp)
	}
	for _, a := range d.Answers {
		fmt.Fprintf(table, "      %s\t%s\t%.2f\n", a.Candidate, cli.Bar(a.P, 20), a.P)
	}
	table.Flush()
	if d.Reason != "" {
		line("reason", d.Reason)
	}
}

func describePlan(w io.Writer, p report.Plan) {
	fmt.Fprint(w, "  would send to ", p.Destination)
	if len(p.Chain) > 1 {
		fmt.Fprint(w, ", or failing that ", strings.Join(p.Chain[1:], ", "))
	}
	if p.Shadow {
		fmt.Fprintf(w, " (shadow, sample %v)", p.Sample)
	} else if !p.Required {
		fmt.Fprint(w, " (best effort)")
	}
	fmt.Fprintln(w)
}

func (b *bench) describeDelivery(w io.Writer, d report.Delivery) {
	for _, hop := range d.Hops {
		outcome := b.colors.Good(hop.Outcome)
		if hop.Error != "" {
			outcome = b.colors.Bad(hop.Outcome) + ": " + cli.Text(hop.Error, "    ")
		}
		fmt.Fprintf(w, "  %s, %d tried in %v: %s\n", cmp.Or(hop.Endpoint, hop.Destination), hop.Attempts, time.Duration(hop.DurationNS).Round(10*time.Microsecond), outcome)
	}
	if d.DeadLettered {
		fmt.Fprintf(w, "  %s: dead-lettered\n", d.Destination)
	}
}
