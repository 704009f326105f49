package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

func graphCommand(g *globals) *cobra.Command {
	var out string
	var deadLetters bool
	format := choice{options: []string{"mermaid", "dot", "json", "svg", "png"}}
	cmd := &cobra.Command{
		Use:     "graph [SPEC]",
		Short:   "Draw where messages can go",
		Example: "  hikyakuc graph\n  hikyakuc graph --format svg --out relay.svg --dead-letter",
		RunE: func(cmd *cobra.Command, args []string) error {
			relay, err := g.load(args)
			if err != nil {
				return err
			}
			_ = format.Set(cmp.Or(format.chosen, strings.TrimPrefix(filepath.Ext(out), "."))) // any other ending leaves the default
			drawing, err := relay.Graph(strings.Replace(format.String(), "png", "dot", 1), deadLetters)
			if err == nil && format.chosen == "png" {
				drawing, err = rasterise(cmd.Context(), drawing)
			}
			if err == nil && out != "" {
				err = os.WriteFile(out, drawing, 0o644)
			} else if err == nil {
				_, err = os.Stdout.Write(drawing)
			}
			return infrastructure(err)
		},
	}
	format.addTo(cmd, "format")
	cmd.Flags().StringVarP(&out, "out", "o", "", "write to `FILE`, whose ending can give the format")
	cmd.Flags().BoolVar(&deadLetters, "dead-letter", false, "show the dead-letter queue")
	return cmd
}

func rasterise(ctx context.Context, dot []byte) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "dot", "-Tpng")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(dot), os.Stderr
	png, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("png needs the program dot; install Graphviz, or use --format svg")
	}
	return png, err
}
