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
			relay, diags, err := compiler.Load(g.paths(args), compiler.Options{Stdin: os.Stdin, Lint: true})
			if err == nil && asJSON {
				err = printJSON(diags)
			} else if err == nil {
				diags.Print(os.Stderr, g.colored(os.Stderr))
			}
			switch {
			case err != nil:
				return err
			case relay == nil:
				return fmt.Errorf("the spec has %s", count(diags.Errors(), "error"))
			case strict && diags.Warnings() > 0:
				return cli.WithStatus(cli.ExitNo, fmt.Errorf("the spec has %s", count(diags.Warnings(), "warning")))
			case !asJSON:
				fmt.Printf("%s: %s\n", relay.Name(), count(diags.Warnings(), "warning"))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 if there is a warning")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the diagnostics as JSON")
	return cmd
}
