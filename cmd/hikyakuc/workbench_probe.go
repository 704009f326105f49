package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func sendCommand(g *globals) *cobra.Command {
	o := order.Order{Send: new(order.Send)}
	cmd := &cobra.Command{
		Use:     "send [SPEC]",
		Short:   "Deliver one message to a destination, with its retries and fallbacks",
		Example: `  hikyakuc send --to ledger --data '{"id": 1}' --header 'X-Event: test'`,
		RunE:    func(cmd *cobra.Command, args []string) error { return g.workbench(cmd, args, o) },
	}
	cmd.Flags().StringVar(&o.Send.To, "to", "", "the `NAME` of the destination (default: the only one)")
	messageFlags(cmd, &o.Send.Message)
	jsonFlag(cmd, &o.JSON)
	return cmd
}

func chaosCommand(g *globals) *cobra.Command {
	c, fail := new(order.Chaos), ""
	o, f := order.Order{Chaos: c}, &c.Fault
	cmd := &cobra.Command{
		Use:     "chaos [SPEC]",
		Short:   "Make a destination fail, and count what its policies save",
		Long:    "Make a destination fail, and count what its retries, breaker and fallbacks save.\nEvery endpoint is a stand-in, so nothing is really sent. A lost message exits 1.",
		Example: "  hikyakuc chaos --destination ledger --fail 30% --status 503 --count 200",
		RunE: func(cmd *cobra.Command, args []string) error {
			share, err := scalar.Percent(fail)
			f.Fail = settings.Percent(share)
			switch {
			case err != nil:
				return fmt.Errorf("--fail: %w", err)
			case !slices.Contains([]string{"status", "connect", "timeout"}, f.Error):
				return errors.New("--error must be status, connect or timeout")
			case f.Status < 300 || f.Status > 599:
				return errors.New("--status must be from 300 to 599")
			case c.Count < 1:
				return errors.New("--count must be 1 or more")
			case f.Latency < 0 || f.RetryAfter < 0:
				return errors.New("--latency and --retry-after must not be negative")
			}
			return g.workbench(cmd, args, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.Destination, "destination", "", "the `NAME` of the destination that fails (default: the only one)")
	flags.StringVar(&fail, "fail", "50%", "the `SHARE` of attempts that fail")
	flags.StringVar(&f.Error, "error", "status", "how they fail: status, connect or timeout")
	flags.IntVar(&f.Status, "status", 503, "the HTTP status of a failure")
	flags.DurationVar(&f.Latency, "latency", 0, "how long each attempt takes")
	flags.DurationVar(&f.RetryAfter, "retry-after", 0, "the Retry-After of a failure")
	flags.IntVar(&f.Seed, "seed", 0, "fail the same attempts each time; messages then go one by one")
	flags.IntVar(&c.Count, "count", 100, "the number of messages")
	flags.StringVarP(&c.Message.Data, "data", "d", "{}", "the body: `TEXT`, @FILE, or @- for stdin")
	jsonFlag(cmd, &o.JSON)
	return cmd
}

func doctorCommand(g *globals) *cobra.Command {
	o := order.Order{Doctor: new(order.Doctor)}
	cmd := &cobra.Command{
		Use:     "doctor [SPEC]",
		Short:   "Check that sources, destinations, stores and models can be reached",
		Long:    "Check the spec, its secrets, and each source, destination, store and model.\nNo message is sent, but each model is asked one question. Any failure exits 1.",
		Example: "  hikyakuc doctor --env-file .env --timeout 2s",
		RunE: func(cmd *cobra.Command, args []string) error {
			env, err := g.environment()
			if err != nil {
				return err
			}
			if o.Doctor.Timeout <= 0 {
				return errors.New("--timeout must be more than 0")
			}
			relay, err := g.load(args)
			if err == nil {
				o.Doctor.Servers, err = relay.ModelServers(env)
			}
			if err != nil {
				return cli.WithStatus(cli.ExitNo, err)
			}
			path, flags, err := g.prepare(cmd.Context(), relay, o)
			if err != nil {
				return err
			}
			return become(path, flags)
		},
	}
	cmd.Flags().DurationVar(&o.Doctor.Timeout, "timeout", 5*time.Second, "how long each check may take")
	jsonFlag(cmd, &o.JSON)
	return cmd
}
