package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/version"
)

func schemaCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "schema",
		Short:   "Print the spec's JSON Schema, for editors",
		Example: "  hikyakuc schema --out hikyaku.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			text, err := compiler.Schema()
			if err != nil {
				return infrastructure(err)
			}
			return writeOutput(out, text)
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "write to `FILE` instead of stdout")
	return cmd
}

// writeOutput writes to a file, or to stdout if path is empty.
func writeOutput(path string, data []byte) error {
	if path != "" {
		return infrastructure(os.WriteFile(path, data, 0o644))
	}
	_, err := os.Stdout.Write(data)
	return infrastructure(err)
}

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the compiler's version",
		Example: "  hikyakuc version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if asJSON {
				return printJSON(map[string]string{"version": version.Version, "go": runtime.Version(), "platform": platform})
			}
			fmt.Printf("hikyakuc %s (%s, %s)\n", version.Version, runtime.Version(), platform)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return cmd
}
