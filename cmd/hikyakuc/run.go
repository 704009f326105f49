package main

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

func runCommand(g *globals) *cobra.Command {
	return g.runner(&cobra.Command{
		Use:     "run [SPEC]",
		Short:   "Build a relay into the cache and run it",
		Example: "  hikyakuc run hikyaku.yaml --env-file .env < events.jsonl\n  hikyakuc run --watch",
	}, false)
}

func devCommand(g *globals) *cobra.Command {
	return g.runner(&cobra.Command{
		Use:   "dev [SPEC]",
		Short: "Run a relay, and restart it when its spec changes",
		Long: "The same as run --watch. A compiled relay does not serve Genkit's developer UI:\n" +
			"route --dry-run shows a model's prompt and answers, and tail shows live decisions.",
		Example: "  hikyakuc dev --env-file .env",
	}, true)
}

// runner makes cmd build and run the spec.
func (g *globals) runner(cmd *cobra.Command, watch bool) *cobra.Command {
	cmd.Flags().BoolVar(&watch, "watch", watch, "restart when the spec changes; a broken edit leaves the relay running")
	g.addCodeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if watch && slices.Contains(g.paths(args), "-") {
			return errors.New("--watch needs the spec in a file, not on stdin")
		}
		relay, err := g.load(args)
		if err != nil {
			return err
		}
		report, done := g.progress()
		path, err := relay.Cached(cmd.Context(), report)
		done()
		if err != nil {
			return infrastructure(err)
		}
		if watch {
			return g.supervise(cmd.Context(), g.paths(args), path)
		}
		return become(path, g.relayFlags())
	}
	return cmd
}

// become hands the process over to a program: signals, streams and exit status are then its own.
func become(path string, args []string) error {
	if runtime.GOOS != "windows" {
		return infrastructure(syscall.Exec(path, append([]string{"relay"}, args...), os.Environ()))
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the console sends it to the child too
	child := exec.Command(path, args...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := child.Run()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return &cli.Error{Status: failed.ExitCode()}
	}
	return infrastructure(err)
}
