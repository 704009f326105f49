package main

import (
	"fmt"
	"os"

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
		Example: "  hikyakuc validate\n  hikyakuc validate specs/ --json",
		RunE: func(_ *cobra.Command, args []string) error {
			var relay *compiler.Relay
			var err error
			if asJSON {
				relay, err = loadWithJSON(g.paths(args))
			} else {
				relay, err = g.load(args)
			}
			if err == nil && secrets {
				err = g.checkSecrets(relay)
			}
			if err == nil && !asJSON {
				fmt.Printf("%s is valid\n", relay.Name())
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&secrets, "check-secrets", false, "also read every secret that the spec declares")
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

// loadWithJSON is [globals.load] with the diagnostics on stdout, as JSON.
func loadWithJSON(paths []string) (*compiler.Relay, error) {
	relay, diags, err := compiler.Load(paths, compiler.Options{Stdin: os.Stdin})
	if err == nil {
		err = printJSON(diags)
	}
	if err == nil && relay == nil {
		err = &cli.Error{Status: cli.ExitUsage}
	}
	return relay, err
}
