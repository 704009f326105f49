package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/order"
)

const casesUsage = "a `FILE` of cases: YAML, an export of history, or CSV or JSON lines with text and to; may be repeated"

func aiCommand(g *globals) *cobra.Command {
	return group("ai", "Measure ai routers, and train learned ones", aiTestCommand(g), aiTrainCommand(g))
}

func aiTestCommand(g *globals) *cobra.Command {
	t := new(order.AITest)
	o := order.Order{AITest: t}
	cmd := &cobra.Command{
		Use:   "test [SPEC]",
		Short: "Score the routers of a route on labelled cases",
		Example: "  hikyakuc ai test --route triage --cases cases.yaml --record answers.jsonl\n" +
			"  hikyakuc ai test --route triage --cases cases.yaml --replay answers.jsonl --min-accuracy 0.9",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !(t.MinAccuracy >= 0 && t.MinAccuracy <= 1) {
				return errors.New("--min-accuracy must be from 0 to 1")
			}
			if t.Bins < 1 || t.Bins > 100 {
				return errors.New("--bins must be from 1 to 100")
			}
			return g.workbench(cmd, args, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&t.Route, "route", "", "the `NAME` of the route (default: the only one with an ai or learned router)")
	flags.StringArrayVar(&t.Cases, "cases", nil, casesUsage)
	flags.BoolVar(&t.Sweep, "sweep", false, "show the share decided and the precision at each threshold")
	flags.StringVar(&t.Baseline, "baseline", "", "exit 1 if a case is wrong that was right in `FILE`, an earlier --json report")
	flags.Float64Var(&t.MinAccuracy, "min-accuracy", 0, "exit 1 below this `SHARE`, from 0 to 1")
	flags.IntVar(&t.Bins, "bins", 10, "the number of calibration bins")
	flags.StringVar(&t.Record, "record", "", "save the models' answers in `FILE`")
	flags.StringVar(&t.Replay, "replay", "", "take the answers from `FILE`, with no key or network")
	cmd.MarkFlagsMutuallyExclusive("record", "replay")
	require(cmd, "cases")
	jsonFlag(cmd, &o.JSON)
	return cmd
}

func aiTrainCommand(g *globals) *cobra.Command {
	t := new(order.Train)
	o := order.Order{Train: t}
	cmd := &cobra.Command{
		Use:     "train [SPEC]",
		Short:   "Write the weights of a learned router, from past decisions and labelled cases",
		Example: "  hikyakuc history export --route triage > seen.jsonl\n  hikyakuc ai train --route triage --cases seen.jsonl --cases tickets.csv",
		RunE: func(cmd *cobra.Command, args []string) error {
			relay, err := g.loadUntrained(args)
			if err != nil {
				return err
			}
			t.Files = relay.WeightsFiles()
			path, flags, err := g.prepare(cmd.Context(), relay, o)
			if err != nil {
				return err
			}
			return become(path, flags)
		},
	}
	cmd.Flags().StringVar(&t.Route, "route", "", "the `NAME` of the route (default: the only one that learns)")
	cmd.Flags().StringArrayVar(&t.Cases, "cases", nil, casesUsage)
	require(cmd, "cases")
	jsonFlag(cmd, &o.JSON)
	return cmd
}
