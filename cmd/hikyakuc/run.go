package main

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/exit"
)

func runCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "run [SPEC]",
		Short:   "Build a relay into the cache and run it",
		Example: "  hikyakuc run hikyaku.yaml --env-file .env < events.jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			relay, err := g.load(args, false)
			if err != nil {
				return err
			}
			report, done := g.progress()
			path, err := relay.Cached(cmd.Context(), report)
			if done(); err != nil {
				return infrastructure(err)
			}
			return become(path, g.relayFlags())
		},
	}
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
		return &exit.Error{Status: failed.ExitCode()}
	}
	return infrastructure(err)
}
