package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/templates"
)

func initCommand() *cobra.Command {
	var starter, dir string
	var force bool
	names := strings.Join(templates.Starters(), ", ")
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Write a starter spec, with its tests and a schema for editors",
		Example: "  hikyakuc init\n  hikyakuc init --template ai-triage --dir triage",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			files := templates.Starter(starter)
			if len(files) == 0 {
				return fmt.Errorf("there is no template %q; choose from %s", starter, names)
			}
			if files["hikyaku.schema.json"], err = compiler.Schema(); err != nil {
				return infrastructure(err)
			}
			if err := writeStarter(dir, files, force); err != nil {
				return err
			}
			fmt.Println("\nNext:")
			if dir != "." {
				fmt.Println("  cd", dir)
			}
			fmt.Println("  hikyakuc test\n  hikyakuc run --watch")
			return nil
		},
	}
	cmd.Flags().StringVarP(&starter, "template", "t", "webhook-fanout", "one of "+names)
	cmd.Flags().StringVar(&dir, "dir", ".", "the `FOLDER` to write to")
	cmd.Flags().BoolVar(&force, "force", false, "replace files that exist")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("template", cobra.FixedCompletions(templates.Starters(), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

// writeStarter writes nothing if one of the files exists, unless it is forced.
func writeStarter(dir string, files map[string][]byte, force bool) error {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range slices.Backward(names) {
		if path := filepath.Join(dir, name); !force && present(path) {
			return fmt.Errorf("%s exists; --force replaces it", path)
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return infrastructure(err)
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, files[name], 0o644); err != nil {
			return infrastructure(err)
		}
		fmt.Println("wrote", path)
	}
	return nil
}
