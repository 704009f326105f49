package relay

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/hikyakuc/hikyakuc/internal/secretref"
	"github.com/hikyakuc/hikyakuc/internal/version"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
)

// The exit statuses of a relay.
const (
	exitOK             = 0
	exitIncomplete     = 1 // some input did not get through, or the health check failed
	exitUsage          = 2 // bad flags, or missing or bad values in the environment
	exitInfrastructure = 3
)

const usage = `This is the relay %q, built by hikyakuc.

Usage:
  %[2]s [flags]              run until the sources end, or SIGINT or SIGTERM; SIGHUP reloads
  %[2]s [flags] check        resolve secrets and variables, and exit
  %[2]s [flags] healthcheck  ask the running relay whether it is alive
  %[2]s version              print the spec's hash, the drivers, and the version of each library

Flags:
  --env-file FILE  read variables that the environment lacks from FILE
  --var NAME=TEXT  set ${NAME} in secret references; may be repeated
  --version        the same as version
`

// Main runs p as the command line asks, and exits.
func Main(p Program) { os.Exit(execute(p, os.Args[1:])) }

func execute(p Program, args []string) int {
	command, o, err := parseArgs(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Printf(usage, p.Name, os.Args[0])
		return exitOK
	case err != nil:
		fmt.Fprintf(os.Stderr, "%v\nRun %s --help for usage.\n", err, os.Args[0])
		return exitUsage
	case command == "version":
		printVersion(p)
		return exitOK
	}

	if command == "healthcheck" {
		p.Secrets = nil // a probe must not depend on where they are kept
	}
	masker := new(secret.Masker)
	config, env := describe(p, o, masker)
	if command == "healthcheck" {
		return healthcheck(config, masker)
	}
	if len(env.problems) > 0 {
		return refuseToStart(env, masker)
	}
	log := host.NewLogger(config.Logs, masker)
	if command == "check" {
		fmt.Printf("%s: secrets and variables are in order\n", p.Name)
		return exitOK
	}

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE) // a closed stdout is a failed write, whose messages must be kept
	r := newRelay(p.Name, config, log, masker)
	tuneGC(r.buffer.inMemory.bytes, r.storedBytes)
	r.reloads = &reloader{relay: r, program: p, options: o, env: env}
	r.reloads.onHangUp()
	return r.run(signals)
}

// parseArgs accepts flags on either side of the command.
func parseArgs(args []string) (command string, o options, err error) {
	o.vars = map[string]string{}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(new(strings.Builder))
	flags.StringVar(&o.envFile, "env-file", "", "")
	showVersion := flags.Bool("version", false, "")
	flags.Func("var", "", func(arg string) error {
		name, text, ok := strings.Cut(arg, "=")
		o.vars[name] = text
		if !ok {
			return errors.New("want NAME=TEXT")
		}
		return nil
	})
	if err = flags.Parse(args); err == nil && (flags.Arg(0) == "check" || flags.Arg(0) == "healthcheck" || flags.Arg(0) == "version") {
		command = flags.Arg(0)
		err = flags.Parse(flags.Args()[1:])
	}
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("unknown command %q", flags.Arg(0))
	}
	if *showVersion {
		command = "version"
	}
	return command, o, err
}

func printVersion(p Program) {
	fmt.Printf("relay:    %s\ncompiler: hikyakuc %s\nspec:     sha256:%s\ndrivers:  %s\ngo:       %s\n",
		p.Name, version.Version, p.SpecHash, strings.Join(p.Drivers, ", "), runtime.Version())
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return
	}
	for _, m := range info.Deps {
		line := "module:   " + m.Path + " " + m.Version
		if m.Replace != nil {
			line += " => " + m.Replace.Path + " " + m.Replace.Version
		}
		fmt.Println(line)
	}
}

func refuseToStart(env *Env, masker *secret.Masker) int {
	status := exitUsage
	for _, problem := range env.problems {
		fmt.Fprintln(os.Stderr, "error:", masker.Mask(problem.Error()))
		if errors.Is(problem, secretref.ErrUnreadable) {
			status = exitInfrastructure
		}
	}
	return status
}

func healthcheck(config Config, masker *secret.Masker) int {
	err := errors.New("this relay has no admin API to ask")
	if config.Admin != nil {
		err = config.Admin.Probe()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "unhealthy:", masker.Mask(err.Error()))
		return exitIncomplete
	}
	return exitOK
}
