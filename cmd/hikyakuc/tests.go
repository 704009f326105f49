package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
)

func testCommand(g *globals) *cobra.Command {
	o := order.Order{Test: new(order.Test)}
	cmd := &cobra.Command{
		Use:   "test [TESTS]",
		Short: "Run a spec's tests on its compiled code",
		Long: "Run tests on the spec's compiled code, with stand-ins for every endpoint.\n\n" +
			"TESTS is files, or folders of *.test.yaml. The default is the tests beside the spec, which -f names.",
		Example: "  hikyakuc test\n  hikyakuc test -f specs/shop.yaml tests/ --run refund --junit report.xml",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 0 {
				args = testsBeside(g.paths(nil)[0])
			}
			if o.Test.Files, err = testFiles(args); err != nil {
				return err
			}
			var spec []string
			if dir := filepath.Dir(o.Test.Files[0]); len(g.files) == 0 && len(args) == 1 && !present("hikyaku.yaml") {
				spec = []string{filepath.Join(dir, "hikyaku.yaml")}
			}
			return g.workbench(cmd, spec, o)
		},
	}
	cmd.Flags().StringVar(&o.Test.Run, "run", "", "run only the tests whose names match `REGEXP`")
	cmd.Flags().StringVar(&o.Test.JUnit, "junit", "", "also write the results to `FILE` as JUnit XML")
	jsonFlag(cmd, &o.JSON)
	return cmd
}

func present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// testsBeside returns the test file that is named for a spec, or else the spec's folder.
func testsBeside(spec string) []string {
	if info, err := os.Stat(spec); err == nil && info.IsDir() {
		return []string{spec}
	}
	ext := filepath.Ext(spec)
	if own := strings.TrimSuffix(spec, ext) + ".test" + ext; filepath.Base(spec) != "hikyaku.yaml" && present(own) {
		return []string{own}
	}
	return []string{filepath.Dir(spec)}
}

// testFiles returns the files that paths name, of which there is at least one.
func testFiles(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil {
			return nil, err
		} else if filepath.Base(path) == "hikyaku.yaml" {
			return nil, fmt.Errorf("%s is a spec, and the arguments are tests; write -f %[1]s", path)
		} else if !info.IsDir() {
			files = append(files, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if name := e.Name(); name[0] != '.' && (strings.HasSuffix(name, ".test.yaml") || strings.HasSuffix(name, ".test.yml")) {
				files = append(files, filepath.Join(path, name))
			}
		}
	}
	if len(files) == 0 {
		return nil, cli.WithStatus(cli.ExitNo, fmt.Errorf("no test ran: there is no *.test.yaml in %s", strings.Join(paths, ", ")))
	}
	return files, nil
}
