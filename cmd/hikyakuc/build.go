package main

import (
	"fmt"
	"os"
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
			relay, err := g.load(args)
			if err != nil {
				return err
			}
			report, done := g.progress()
			binary, err := relay.Build(cmd.Context(), output, compiler.BuildOptions{Platform: platform, Progress: report})
			if done(); err != nil {
				return infrastructure(err)
			}
			if budget > 0 && binary.Size > budget {
				os.Remove(output)
				return cli.WithStatus(cli.ExitNo, fmt.Errorf("the relay is %d bytes, over --max-size %s; hikyakuc explain shows what it links", binary.Size, maxSize))
			}
			summarise(binary, relay.Explain())
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "relay", "the binary to write")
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

func summarise(b *compiler.Binary, r *compiler.Report) {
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
	fmt.Printf("built %s (%.1f MB, %s)\n  drivers:     %s\n  expressions: %d compiled to Go, %d interpreted\n  modules:     %s\n",
		b.Path, float64(b.Size)/1e6, b.Platform, strings.Join(r.Drivers, ", "), native, len(r.Expressions)-native, modules)
}
