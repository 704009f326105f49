package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
)

func lintCommand(g *globals) *cobra.Command {
	var strict, asJSON bool
	cmd := &cobra.Command{
		Use:     "lint [SPEC]",
		Short:   "Warn of what is valid and may be unwise",
		Example: "  hikyakuc lint --strict",
		RunE: func(_ *cobra.Command, args []string) error {
			return g.check(args, compiler.Options{Stdin: os.Stdin, Lint: true}, asJSON, func(j *job, relay *compiler.Relay, diags *compiler.Diagnostics) error {
				switch {
				case strict && diags.Warnings() > 0:
					return cli.WithStatus(cli.ExitNo, fmt.Errorf("the spec has %s", count(diags.Warnings(), "warning")))
				case !asJSON:
					fmt.Fprintf(j.stdout, "%s%s: %s\n", j.label(), relay.Name(), count(diags.Warnings(), "warning"))
				}
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 if there is a warning")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the diagnostics as JSON")
	return cmd
}
