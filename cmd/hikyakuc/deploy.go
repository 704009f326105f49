package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
)

func deployCommand(g *globals) *cobra.Command {
	var o compiler.DeployOptions
	format := choice{options: []string{"kubernetes", "systemd", "compose", "prometheus", "grafana"}}
	cmd := &cobra.Command{
		Use:     "deploy [SPEC]",
		Short:   "Print the manifests, unit or compose file that run a relay, or its alerts or dashboard",
		Example: "  hikyakuc deploy --format kubernetes --image example.com/team/relay:1.0\n  hikyakuc deploy --format systemd > relay.service",
		RunE: func(_ *cobra.Command, args []string) error {
			relay, err := g.load(args)
			if err != nil {
				return err
			}
			return relay.Deploy(os.Stdout, format.String(), o)
		},
	}
	format.addTo(cmd, "format")
	cmd.Flags().StringVar(&o.Image, "image", "", "the image to run (default NAME:latest)")
	cmd.Flags().StringVar(&o.Namespace, "namespace", "", "kubernetes: the namespace of every object")
	cmd.Flags().StringVar(&o.Binary, "binary", "", "systemd: the `PATH` of the relay (default /usr/local/bin/NAME)")
	cmd.Flags().StringVar(&o.Selector, "selector", "", "prometheus, grafana: the label `MATCHERS` of the relay's metrics (default job=\"NAME\")")
	return cmd
}
