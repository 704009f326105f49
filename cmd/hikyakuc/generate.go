package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
)

func generateCommand(g *globals) *cobra.Command {
	var dir string
	var options compiler.GenerateOptions
	cmd := &cobra.Command{
		Use:     "generate [SPEC] -o DIR",
		Short:   "Write a relay as a Go package",
		Long:    "Write a relay as a Go main package. Only files that hikyakuc wrote are replaced.",
		Example: "  hikyakuc generate -o relay --standalone && go build -C relay\n  hikyakuc generate -o relay --check",
		RunE: func(_ *cobra.Command, args []string) error {
			relay, err := g.load(args)
			if err != nil {
				return err
			}
			stale, err := relay.Generate(dir, options)
			if err == nil && options.DryRun && len(stale) > 0 {
				if len(stale) > 5 {
					stale = append(stale[:5], "…")
				}
				return cli.WithStatus(cli.ExitNo, fmt.Errorf("%s is stale (%s); run generate without --check", dir, strings.Join(stale, ", ")))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&dir, "output", "o", "", "the folder to write")
	flags.BoolVar(&options.DryRun, "check", false, "write nothing, and exit 1 if the folder is stale")
	flags.BoolVar(&options.Standalone, "standalone", false, "add a go.mod and the runtime, so that plain go build works")
	g.addCodeFlags(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return cmd
}
