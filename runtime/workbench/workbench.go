// Package workbench runs a relay's generated code under the commands of hikyakuc
// that try it out, so that what is tried is what ships. No relay links it.
package workbench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores/memory"
)

// Main carries out the order in its argument on p, and exits.
func Main(p relay.Program) {
	b := &bench{program: p}
	if len(os.Args) != 2 || json.Unmarshal([]byte(os.Args[1]), &b.Order) != nil {
		cli.Exit(errors.New("only hikyakuc runs a workbench"))
	}
	b.colors = cli.Palette(b.Color)
	// Genkit takes these signals for itself, after which they would end nothing.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() { cli.Exit(cli.WithStatus(cli.ExitNo, fmt.Errorf("stopped by signal: %v", <-signals))) }()
	cli.Exit(b.run(context.Background()))
}

type bench struct {
	order.Order
	program relay.Program
	colors  cli.Palette
	// config and env are those of the relay opened last.
	config relay.Config
	env    *relay.Env
}

func (b *bench) run(ctx context.Context) error {
	switch {
	case b.Route != nil:
		return b.route(ctx, b.Route)
	case b.AITest != nil:
		return b.aiTest(ctx, b.AITest)
	case b.Train != nil:
		return b.train(ctx, b.Train)
	case b.Replay != nil:
		return b.replay(ctx, b.Replay)
	case b.Test != nil:
		return b.test(ctx, b.Test)
	case b.Send != nil:
		return b.send(ctx, b.Send)
	case b.Chaos != nil:
		return b.chaos(ctx, b.Chaos)
	case b.Doctor != nil:
		return b.doctor(ctx, b.Doctor)
	case b.Trace != nil:
		return b.trace(ctx, b.Trace)
	case b.Bench != nil:
		return b.measure(ctx, b.Bench)
	}
	return errors.New("the order has no command")
}

// open opens the relay, after each of changes has had its configuration.
func (b *bench) open(needs relay.Needs, changes ...func(*relay.Config)) (relay.OfflineRelay, error) {
	return b.openWith(relay.OfflineOptions{Needs: needs}, changes...)
}

func (b *bench) openWith(o relay.OfflineOptions, changes ...func(*relay.Config)) (relay.OfflineRelay, error) {
	p := b.program
	if o.Needs == relay.NeedsNothing {
		p.Secrets = nil
	}
	return b.openProgram(p, o, changes...)
}

func (b *bench) openProgram(p relay.Program, o relay.OfflineOptions, changes ...func(*relay.Config)) (relay.OfflineRelay, error) {
	p.Describe = func(env *relay.Env) relay.Config {
		b.config, b.env = b.program.Describe(env), env
		for _, change := range changes {
			change(&b.config)
		}
		return b.config
	}
	o.EnvFile, o.Vars, o.LogLevel = b.EnvFile, b.Vars, "error"
	if b.Verbose {
		o.LogLevel = "debug"
	} else if b.Route != nil && b.Route.DryRun {
		o.LogLevel = "warn" // only the log tells a store that is down from a key with no history
	}
	r, err := relay.OpenOffline(p, o)
	if err != nil && !errors.Is(err, relay.ErrEnvironment) {
		err = cli.WithStatus(cli.ExitInfrastructure, err)
	}
	return r, err
}

// memoryStores is a change that starts every store empty, and keeps it in this process.
func memoryStores(c *relay.Config) {
	for i := range c.Stores {
		c.Stores[i].Open = memory.Opener(settings.MemoryStore{})
	}
}

// theOne returns name if it is among choices, or the only choice if name is empty.
func theOne(flag, name, kind string, choices []string) (string, error) {
	switch {
	case slices.Contains(choices, name):
		return name, nil
	case len(choices) == 0:
		return "", fmt.Errorf("the spec has no %s", kind)
	case name != "":
		return "", fmt.Errorf("there is no %s named %q; choose from %s", kind, name, strings.Join(choices, ", "))
	case len(choices) > 1:
		return "", fmt.Errorf("give %s, one of %s", flag, strings.Join(choices, ", "))
	}
	return choices[0], nil
}

// show prints result as JSON if that was asked for, and else what describe writes. Secrets are masked.
func (b *bench) show(r interface{ Mask(string) string }, result any, describe func(w io.Writer)) error {
	var out strings.Builder
	if b.JSON {
		encoder := json.NewEncoder(&out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(result); err != nil {
			return err
		}
	} else {
		describe(&out)
	}
	_, err := io.WriteString(os.Stdout, r.Mask(out.String()))
	return cli.WithStatus(cli.ExitInfrastructure, err)
}

// progress shows on a terminal how far a long task is, and clears the line at its end.
func (b *bench) progress(done, total int) {
	if !b.Progress {
		return
	}
	fmt.Fprint(os.Stderr, "\r\x1b[K")
	if done < total {
		fmt.Fprintf(os.Stderr, "%s %d of %d", cli.Bar(float64(done)/float64(total), 20), done, total)
	}
}
