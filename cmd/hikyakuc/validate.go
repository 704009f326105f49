package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/exit"
)

func validateCommand(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "validate [SPEC]",
		Short:   "Report every mistake in a spec",
		Long:    "Report every error and warning in a spec. It needs no Go toolchain, secret or network.\nErrors exit 2; warnings alone exit 0.",
		Example: "  hikyakuc validate\n  hikyakuc validate specs/ --json",
		RunE: func(_ *cobra.Command, args []string) error {
			if asJSON {
				return validateAsJSON(g.paths(args))
			}
			relay, err := g.load(args, false)
			if err == nil {
				fmt.Printf("%s is valid\n", relay.Name())
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the diagnostics as JSON")
	return cmd
}

func validateAsJSON(paths []string) error {
	relay, diags, err := compiler.Load(paths, compiler.Options{Stdin: os.Stdin})
	if err == nil {
		err = printJSON(diags)
	}
	if err == nil && relay == nil {
		err = &exit.Error{Status: exit.Usage}
	}
	return err
}
