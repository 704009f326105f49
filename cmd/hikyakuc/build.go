package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
)

func buildCommand(g *globals) *cobra.Command {
	var output, platform, maxSize string
	cmd := &cobra.Command{
		Use:     "build [SPEC]",
		Short:   "Compile a spec into a static binary",
		Example: "  hikyakuc build hikyaku.yaml -o relay\n  hikyakuc build --platform linux/arm64 --no-interpreter --max-size 10MB",
		RunE: func(cmd *cobra.Command, args []string) error {
			budget, err := scalar.Size(maxSize)
			if err != nil {
				return fmt.Errorf("--max-size %w", err)
			}
			if err := compiler.CheckPlatform(platform); err != nil {
				return err
			}
			builtFrom := map[string]string{} // specs, by output
			// One at a time, so that each finds in Go's cache what the others have compiled.
			return g.forEach(args, 1, func(j *job) error {
				relay, err := g.loadWith(g.options(), j.paths, j.stderr)
				if err != nil {
					return err
				}
				path := cmp.Or(output, "relay")
				if j.several {
					path = filepath.Join(cmp.Or(output, "bin"), strings.TrimSuffix(relay.Name(), j.variant())+j.variant())
				}
				if other := builtFrom[path]; other != "" {
					return fmt.Errorf("%s is also the binary of %s; give each relay a name of its own", path, other)
				}
				builtFrom[path] = j.paths[0]
				report, done := g.progress()
				binary, err := relay.Build(cmd.Context(), path, compiler.BuildOptions{Platform: platform, Progress: report})
				done()
				if err != nil {
					return infrastructure(err)
				}
				if budget > 0 && binary.Size > budget {
					os.Remove(path)
					return cli.WithStatus(cli.ExitNo, fmt.Errorf("the relay is %d bytes, over --max-size %s; hikyakuc explain shows what it links", binary.Size, maxSize))
				}
				summarise(j.stdout, binary, relay.Explain())
				return nil
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "the binary to write (default relay), or with ./..., the folder for them (default bin)")
	flags.StringVar(&platform, "platform", "", "build for `os/arch`, such as linux/arm64")
	g.addCodeFlags(cmd)
	flags.StringVar(&maxSize, "max-size", "0", "fail if the binary is larger than `SIZE`, such as 10MB")
	return cmd
}

// progress returns a function that shows each step of a build, and one that clears the last.
func (g *globals) progress() (report func(string), done func()) {
	switch {
	case g.verbose:
		return func(step string) { fmt.Fprintln(os.Stderr, step) }, func() {}
	case !interactive(os.Stderr):
		return nil, func() {}
	}
	const clearLine = "\r\x1b[K"
	steps := 0
	fmt.Fprint(os.Stderr, "building")
	return func(step string) {
		steps++
		fmt.Fprintf(os.Stderr, "%sbuilding [%d] %.60s", clearLine, steps, step)
	}, func() { fmt.Fprint(os.Stderr, clearLine) }
}

func summarise(w io.Writer, b *compiler.Binary, r *compiler.Report) {
	native := 0
	for _, e := range r.Expressions {
		if e.Native {
			native++
		}
	}
	modules := "none but the standard library"
	if len(b.Modules) > 0 {
		modules = strings.Join(b.Modules, "\n               ")
	}
	fmt.Fprintf(w, "built %s (%.1f MB, %s)\n  drivers:     %s\n  expressions: %d compiled to Go, %d interpreted\n  modules:     %s\n",
		b.Path, float64(b.Size)/1e6, b.Platform, strings.Join(r.Drivers, ", "), native, len(r.Expressions)-native, modules)
}
