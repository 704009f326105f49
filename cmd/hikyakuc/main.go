// Command hikyakuc compiles a relay spec into a small static program.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/version"
)

// infrastructure blames the machine for err, unless a build has found a mistake in the spec.
func infrastructure(err error) error {
	if _, ofSpec := errors.AsType[compiler.SpecError](err); ofSpec {
		return err
	}
	return cli.WithStatus(cli.ExitInfrastructure, err)
}

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(800) // a compile is short, and collecting is a third of it at the default
	}
	cli.Exit(newRoot().Execute())
}

// globals are the flags of every command.
type globals struct {
	noInterpreter bool
	http          choice

	files   []string
	vars    []string
	envFile string
	color   string
	verbose bool
}

func newRoot() *cobra.Command {
	g := new(globals)
	root := &cobra.Command{
		Use:   "hikyakuc",
		Short: "Compile a message relay from hikyaku.yaml",
		Long: "hikyakuc checks a relay spec, translates its expressions to Go and builds one static binary.\n\n" +
			"SPEC is files or folders, or - for stdin. The default is hikyaku.yaml.\n" +
			"validate, lint, test, generate, build and diff --base take ./... for every spec below a folder.",
		Example:       "  hikyakuc build hikyaku.yaml -o relay",
		Version:       version.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if !slices.Contains([]string{"auto", "always", "never"}, g.color) {
				return errors.New("--color must be auto, always or never")
			}
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringArrayVarP(&g.files, "file", "f", nil, "a file or folder of the spec; may be repeated")
	flags.StringArrayVar(&g.vars, "var", nil, "set ${NAME} in secret references, as `NAME=TEXT`; may be repeated")
	flags.StringVar(&g.envFile, "env-file", "", "read variables that the environment lacks from `FILE`")
	flags.StringVar(&g.color, "color", "auto", "auto, always or never")
	flags.BoolVarP(&g.verbose, "verbose", "v", false, "list each step of a build")
	root.AddCommand(
		validateCommand(g), lintCommand(g), explainCommand(g), graphCommand(g), schemaCommand(), versionCommand(),
		buildCommand(g), generateCommand(g), imageCommand(g), deployCommand(g), runCommand(g), routeCommand(g), aiCommand(g),
		historyCommand(g), dlqCommand(g), eventsCommand(g), tailCommand(g), statusCommand(g), pauseCommand(g, "pause"), pauseCommand(g, "resume"), forwardCommand(g), bufferCommand(),
	)
	root.AddCommand(tryCommands(g)...)
	addCompletion(root)
	return root
}

// addCompletion adds cobra's command, which on its own takes an unknown shell for success.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Short = "Print the completion script for a shell"
			cmd.Example = "  source <(hikyakuc completion bash)"
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

// paths returns the spec's files and folders.
func (g *globals) paths(args []string) []string {
	if paths := slices.Concat(g.files, args); len(paths) > 0 {
		return paths
	}
	return []string{"hikyaku.yaml"}
}

// addCodeFlags gives cmd the flags that choose what a relay is made of.
func (g *globals) addCodeFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&g.noInterpreter, "no-interpreter", false, "refuse an expression that cannot become Go")
	g.http.options = []string{"auto", "std"}
	g.http.addTo(cmd, "http")
	cmd.Flag("http").Usage = "auto uses fasthttp where the spec allows it, and std only net/http"
}

// load returns the relay, after printing what there is to say about its spec.
func (g *globals) load(args []string) (*compiler.Relay, error) {
	return g.loadWith(g.options(), g.paths(args), os.Stderr)
}

// loadUntrained is load for a command that needs no weights. It prints no warning, since a
// destination that only those name would seem unused.
func (g *globals) loadUntrained(args []string) (*compiler.Relay, error) {
	var said strings.Builder
	o := g.options()
	o.Untrained = true
	relay, err := g.loadWith(o, g.paths(args), &said)
	if err != nil {
		fmt.Fprint(os.Stderr, said.String())
	}
	return relay, err
}

func (g *globals) options() compiler.Options {
	return compiler.Options{Stdin: os.Stdin, NoInterpreter: g.noInterpreter, StandardHTTP: g.http.chosen == "std"}
}

func (g *globals) loadWith(o compiler.Options, paths []string, log io.Writer) (*compiler.Relay, error) {
	relay, diags, err := compiler.Load(paths, o)
	if err != nil {
		return nil, err
	}
	diags.Print(log, g.colored(os.Stderr))
	if relay == nil {
		return nil, fmt.Errorf("the spec has %s", count(diags.Errors(), "error"))
	}
	return relay, nil
}

// relayFlags returns the flags that are for the relay itself.
func (g *globals) relayFlags() []string {
	var flags []string
	if g.envFile != "" {
		flags = append(flags, "--env-file", g.envFile)
	}
	for _, v := range g.vars {
		flags = append(flags, "--var", v)
	}
	return flags
}

// environment returns what the flags add to the process's own.
func (g *globals) environment() (compiler.Environment, error) {
	e := compiler.Environment{File: g.envFile, Vars: map[string]string{}}
	for _, v := range g.vars {
		name, text, ok := strings.Cut(v, "=")
		e.Vars[name] = text
		if !ok {
			return e, errors.New("--var must be NAME=TEXT")
		}
	}
	return e, nil
}

// group returns a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Example: commands[0].Example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// require marks flags that must be given.
func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

func (g *globals) colored(f *os.File) bool {
	return g.color == "always" || g.color == "auto" && os.Getenv("NO_COLOR") == "" && interactive(f)
}

func interactive(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

func printJSON(v any) error {
	enc := json.NewEncoder(os.Stdout)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return infrastructure(enc.Encode(v))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
