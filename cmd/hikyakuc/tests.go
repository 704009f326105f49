package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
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
			if slices.ContainsFunc(slices.Concat(args, g.files), isPattern) {
				return g.testAll(cmd.Context(), args, o)
			}
			if len(args) == 0 {
				args = testsBeside(g.paths(nil)[0])
			}
			if o.Test.Files, err = testFiles(args); err != nil {
				return err
			}
			var spec []string
			if own := specOf(o.Test.Files[0]); own != "" && len(g.files) == 0 && len(o.Test.Files) == 1 {
				return g.workbench(cmd, []string{own}, o)
			}
			if dir := filepath.Dir(o.Test.Files[0]); len(g.files) == 0 && len(args) == 1 && !present("hikyaku.yaml") {
				spec = []string{filepath.Join(dir, "hikyaku.yaml")}
			}
			return g.workbench(cmd, spec, o)
		},
	}
	cmd.Flags().StringVar(&o.Test.Run, "run", "", "run only the tests whose names match `REGEXP`")
	cmd.Flags().StringVar(&o.Test.JUnit, "junit", "", "also write the results to `FILE` as JUnit XML")
	cmd.Flags().BoolVar(&o.Test.Update, "update", false, "write the files that expect.golden names")
	jsonFlag(cmd, &o.JSON)
	return cmd
}

// testAll runs the tests of each spec that a pattern finds. Each spec has a JUnit file of its own.
func (g *globals) testAll(ctx context.Context, patterns []string, o order.Order) error {
	ran := false
	err := g.forEach(patterns, 1, func(j *job) (err error) {
		relay, err := g.loadWith(g.options(), j.paths, j.stderr)
		if err != nil {
			return err
		}
		own, theirs := *o.Test, o
		if own.Files = testsOf(j.paths[0]); own.Files == nil {
			fmt.Fprintf(j.stderr, "%sno tests\n", j.label())
			return nil
		}
		if own.JUnit != "" {
			own.JUnit = filepath.Join(filepath.Dir(j.paths[0]), strings.TrimSuffix(own.JUnit, ".xml")+j.variant()+".xml")
		}
		if !o.JSON {
			fmt.Fprintln(j.stdout, j.paths[0])
		}
		own.MayMatchNone, theirs.Test, ran = true, &own, true
		return g.consult(ctx, relay, theirs, nil, j.stdout, j.stderr)
	})
	if err == nil && !ran {
		return cli.WithStatus(cli.ExitNo, errors.New("no test ran: no spec has a *.test.yaml beside it"))
	}
	return err
}

// testsOf returns the tests of a spec that a pattern found. Those in its folder that are
// named for no spec belong to hikyaku.yaml, or without one, to each spec there.
func testsOf(spec string) []string {
	folder := filepath.Dir(spec)
	own, _ := testFiles(testsBeside(spec)) // there may be none
	all, _ := testFiles([]string{folder})
	hasStrays := filepath.Base(spec) == "hikyaku.yaml" || !present(filepath.Join(folder, "hikyaku.yaml"))
	files := slices.DeleteFunc(slices.Concat(own, all), func(file string) bool {
		named := specOf(file)
		return named != spec && (named != "" || !hasStrays)
	})
	return slices.Compact(slices.Sorted(slices.Values(files)))
}

// specOf returns the spec that a test file is named for, as staging.test.yaml is for staging.yaml, or "".
func specOf(tests string) string {
	ext := filepath.Ext(tests)
	spec := strings.TrimSuffix(tests, ".test"+ext) + ext
	if filepath.Base(spec) == "hikyaku"+ext || !compiler.IsSpec(spec) {
		return ""
	}
	return spec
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
		if present(filepath.Join(path, "hikyaku.yaml")) { // whose variants have tests of their own
			files = slices.DeleteFunc(files, func(file string) bool { return filepath.Dir(file) == filepath.Clean(path) && specOf(file) != "" })
		}
	}
	if len(files) == 0 {
		return nil, cli.WithStatus(cli.ExitNo, fmt.Errorf("no test ran: there is no *.test.yaml in %s", strings.Join(paths, ", ")))
	}
	return files, nil
}
