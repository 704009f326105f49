package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
)

type generator struct {
	*globals
	compiler.GenerateOptions
	dir, pkg string
}

func generateCommand(g *globals) *cobra.Command {
	gen := &generator{globals: g}
	cmd := &cobra.Command{
		Use:   "generate [SPEC] -o DIR",
		Short: "Write a relay as a Go package",
		Long: "Write a relay as a Go main package, or with --package, as one for a service to import.\n" +
			"Only files that hikyakuc wrote are replaced.\n\n" +
			"With ./..., DIR is beside each spec and defaults to relay. A folder keeps the kind of package that it has.\n" +
			"A spec such as staging.yaml goes to relay-staging, if that exists or its folder has no hikyaku.yaml.",
		Example: "  hikyakuc generate -o relay --standalone && go build -C relay\n  hikyakuc generate -o orders --package orders\n  hikyakuc generate --check ./...",
		RunE: func(_ *cobra.Command, args []string) error {
			return g.forEach(args, runtime.GOMAXPROCS(0), gen.generate)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&gen.dir, "output", "o", "", "the folder to write")
	flags.StringVar(&gen.pkg, "package", "", "write a package of this `NAME`, with a function Run, in place of a program")
	flags.BoolVar(&gen.DryRun, "check", false, "write nothing, and exit 1 if the folder is stale")
	flags.BoolVar(&gen.Standalone, "standalone", false, "add a go.mod and the runtime, so that plain go build works")
	cmd.MarkFlagsMutuallyExclusive("package", "standalone")
	g.addCodeFlags(cmd)
	return cmd
}

func (g *generator) generate(j *job) error {
	dir, options, how := g.dir, g.options(), g.GenerateOptions
	options.Package = g.pkg
	if j.several {
		folder := filepath.Dir(j.paths[0])
		dir = filepath.Join(folder, cmp.Or(dir, "relay")+j.variant())
		if j.variant() != "" && !present(dir) && present(filepath.Join(folder, "hikyaku.yaml")) {
			return nil
		}
		options.Package = cmp.Or(g.pkg, compiler.LibraryIn(dir))
		how.Standalone = how.Standalone || compiler.IsStandalone(dir)
	}
	if dir = cmp.Or(dir, g.pkg); dir == "" {
		return errors.New("say which folder to write, with -o or --output")
	}
	relay, err := g.loadWith(options, j.paths, j.stderr)
	if err != nil {
		return err
	}
	stale, err := relay.Generate(dir, how)
	if err != nil || !g.DryRun || len(stale) == 0 {
		return err
	}
	if len(stale) > 5 {
		stale = append(stale[:5], "…")
	}
	return cli.WithStatus(cli.ExitNo, fmt.Errorf("%s is stale (%s); run generate without --check", dir, strings.Join(stale, ", ")))
}
