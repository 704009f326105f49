package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	_ "github.com/hikyakuc/hikyakuc/runtime/workbench" // so that go mod vendor keeps it, for tests with no network
)

// tryCommands returns the commands that start a spec and try it out.
func tryCommands(g *globals) []*cobra.Command {
	return []*cobra.Command{initCommand(), testCommand(g), sendCommand(g), chaosCommand(g), doctorCommand(g), diffCommand(g), devCommand(g), benchCommand(g)}
}

// workbench builds the spec's code with the workbench's entry point, and hands the process over to that.
func (g *globals) workbench(cmd *cobra.Command, args []string, o order.Order) error {
	relay, err := g.load(args)
	if err != nil {
		return err
	}
	path, flags, err := g.prepare(cmd.Context(), relay, o)
	if err != nil {
		return err
	}
	return become(path, flags)
}

// prepare builds a relay's workbench, and returns its path and the arguments that give it o.
func (g *globals) prepare(ctx context.Context, relay *compiler.Relay, o order.Order) (path string, args []string, err error) {
	env, err := g.environment()
	if err != nil {
		return "", nil, err
	}
	report, done := g.progress()
	path, err = relay.Workbench(ctx, report)
	done()
	if err != nil {
		return "", nil, infrastructure(err)
	}
	if o.Test != nil {
		o.Test.UnusedSecrets = relay.UnusedSecrets()
	}
	if o.AITest != nil {
		o.AITest.TextPaths = relay.TextPaths()
	}
	o.EnvFile, o.Vars = env.File, env.Vars
	o.Color, o.Progress, o.Verbose = g.colored(os.Stdout), interactive(os.Stderr), g.verbose
	text, err := json.Marshal(o)
	return path, []string{string(text)}, err
}

// consult runs a relay's workbench as a child, on some input.
func (g *globals) consult(ctx context.Context, relay *compiler.Relay, o order.Order, input []byte, stdout, stderr io.Writer) error {
	path, args, err := g.prepare(ctx, relay, o)
	if err != nil {
		return err
	}
	child := exec.CommandContext(ctx, path, args...)
	child.Stdin, child.Stdout, child.Stderr = bytes.NewReader(input), stdout, stderr
	err = child.Run()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return &cli.Error{Status: max(failed.ExitCode(), cli.ExitNo)}
	}
	return infrastructure(err)
}

// askWorkbench is [globals.consult] for an order whose answer is JSON. It has no answer "no".
func (g *globals) askWorkbench(ctx context.Context, relay *compiler.Relay, o order.Order, input []byte, answer any) error {
	var out bytes.Buffer
	o.JSON = true
	err := g.consult(ctx, relay, o, input, &out, os.Stderr)
	if failed, ok := errors.AsType[*cli.Error](err); ok {
		failed.Status = max(failed.Status, cli.ExitUsage)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(out.Bytes(), answer)
}

func jsonFlag(cmd *cobra.Command, to *bool) { cmd.Flags().BoolVar(to, "json", false, "print JSON") }

func messageFlags(cmd *cobra.Command, m *order.Message) {
	flags := cmd.Flags()
	flags.StringVarP(&m.Data, "data", "d", "", "the body: `TEXT`, @FILE, or @- for stdin")
	flags.StringArrayVarP(&m.Headers, "header", "H", nil, "a header, as `'Name: value'`; may be repeated")
	flags.StringArrayVar(&m.Attributes, "attr", nil, "an attribute, as `NAME=TEXT`; may be repeated")
	flags.StringVar(&m.ContentType, "content-type", "", "the body's `TYPE` (default: JSON or text, as it looks)")
	flags.StringVar(&m.Subject, "subject", "", "the path or topic")
}

func routeCommand(g *globals) *cobra.Command {
	o := order.Order{Route: new(order.Route)}
	cmd := &cobra.Command{
		Use:     "route [SPEC]",
		Short:   "Put one message through the routes, and show what each did",
		Example: `  hikyakuc route --source tickets --data '{"text": "my parcel is late"}' --dry-run`,
		RunE:    func(cmd *cobra.Command, args []string) error { return g.workbench(cmd, args, o) },
	}
	cmd.Flags().StringVar(&o.Route.Source, "source", "", "the `NAME` of the source that it comes from (default: the only one)")
	cmd.Flags().BoolVar(&o.Route.DryRun, "dry-run", false, "ask models and read stores, but deliver and record nothing")
	messageFlags(cmd, &o.Route.Message)
	jsonFlag(cmd, &o.JSON)
	return cmd
}
