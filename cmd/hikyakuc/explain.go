package main

import (
	"os"

	"github.com/spf13/cobra"
)

func explainCommand(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "explain [SPEC]",
		Short:   "Show what a spec compiles to, and why",
		Example: "  hikyakuc explain\n  hikyakuc explain --json",
		RunE: func(_ *cobra.Command, args []string) error {
			relay, err := g.load(args, false)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(relay.Explain())
			}
			return infrastructure(relay.Explain().WriteText(os.Stdout))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}
