package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
)

func validateCommand(g *globals) *cobra.Command {
	var asJSON, secrets bool
	cmd := &cobra.Command{
		Use:     "validate [SPEC]",
		Short:   "Report every mistake in a spec",
		Long:    "Report every error and warning in a spec. It needs no Go toolchain and, without --check-secrets,\nno secret or network.\nErrors exit 2; warnings alone exit 0.",
		Example: "  hikyakuc validate\n  hikyakuc validate specs/ --json\n  hikyakuc validate ./...",
		RunE: func(_ *cobra.Command, args []string) error {
			return g.check(args, compiler.Options{Stdin: os.Stdin}, asJSON, func(j *job, relay *compiler.Relay, _ *compiler.Diagnostics) error {
				if secrets {
					if err := g.checkSecrets(relay); err != nil {
						return err
					}
				}
				if !asJSON {
					fmt.Fprintf(j.stdout, "%s%s is valid\n", j.label(), relay.Name())
				}
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&secrets, "check-secrets", false, "also read every secret that the relay uses")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the diagnostics as JSON")
	return cmd
}

func (g *globals) checkSecrets(relay *compiler.Relay) error {
	e, err := g.environment()
	if err != nil {
		return err
	}
	return relay.CheckSecrets(e)
}

// check loads each spec, prints its diagnostics, and gives the valid ones to judge. As JSON, all diagnostics are one object on stdout.
func (g *globals) check(args []string, o compiler.Options, asJSON bool, judge func(*job, *compiler.Relay, *compiler.Diagnostics) error) error {
	jobs, err := jobsFor(g.paths(args))
	if err != nil {
		return err
	}
	all := make([]*compiler.Diagnostics, len(jobs))
	err = runJobs(jobs, runtime.GOMAXPROCS(0), func(j *job) error {
		relay, diags, err := compiler.Load(j.paths, o)
		if err != nil {
			return err
		}
		all[j.index] = diags
		if !asJSON {
			diags.Print(j.stderr, g.colored(os.Stderr))
		}
		switch {
		case relay != nil:
			return judge(j, relay, diags)
		case asJSON:
			return &cli.Error{Status: cli.ExitUsage}
		}
		return fmt.Errorf("the spec has %s", count(diags.Errors(), "error"))
	})
	if all = slices.DeleteFunc(all, func(d *compiler.Diagnostics) bool { return d == nil }); !asJSON || len(all) == 0 {
		return err
	}
	text, failure := compiler.JoinedJSON(all)
	return cmp.Or(failure, printJSON(text), err)
}
