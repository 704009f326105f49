package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func explainCommand(g *globals) *cobra.Command {
	var asJSON, asHTML, noBuild, resolved bool
	cmd := &cobra.Command{
		Use:     "explain [SPEC]",
		Short:   "Show what a relay promises, touches and links",
		Example: "  hikyakuc explain\n  hikyakuc explain --html > report.html",
		RunE: func(cmd *cobra.Command, args []string) error {
			relay, err := g.load(args)
			if err != nil {
				return err
			}
			if resolved {
				return writeOutput("", []byte(relay.Resolved()))
			}
			report := relay.Explain()
			if !noBuild {
				progress, done := g.progress()
				weighed, err := relay.Weigh(cmd.Context(), progress)
				done()
				if err != nil {
					fmt.Fprintln(os.Stderr, "hikyakuc: the report has no sizes:", err)
				}
				report = cmp.Or(weighed, report)
			}
			switch {
			case asJSON:
				return printJSON(report)
			case asHTML:
				return infrastructure(report.WriteHTML(os.Stdout))
			}
			return infrastructure(report.WriteText(os.Stdout))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&asHTML, "html", false, "print one HTML page, with the graph")
	cmd.Flags().BoolVar(&noBuild, "no-build", false, "leave out the sizes of modules, which take a build")
	cmd.Flags().BoolVar(&resolved, "resolved", false, "print only the spec, with its includes, presets and files in place")
	g.addCodeFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("json", "html", "resolved")
	return cmd
}
