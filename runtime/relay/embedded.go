package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
)

// An Embedding is what a service gives a relay in place of a process of its own.
type Embedding struct {
	// Env, if set, takes the place of the process's environment.
	Env, Vars map[string]string
	Logger    *slog.Logger
	// Metrics makes the registry, unless the spec has none.
	Metrics func() metric.Registry
}

// Run runs p until ctx ends or its sources do. It touches nothing that the process shares.
func Run(ctx context.Context, p Program, e Embedding) error {
	masker := new(secret.Masker)
	o := options{env: e.Env, vars: e.Vars}
	config, env := describe(p, o, masker)
	if len(env.problems) > 0 {
		return fmt.Errorf("relay %s: %w", p.Name, masker.MaskError(errors.Join(env.problems...)))
	}
	if config.Metrics != nil {
		config.Metrics = e.Metrics
	}
	log := host.NewLogger(config.Logs, masker)
	if e.Logger != nil {
		log = host.Masked(e.Logger, masker)
	}
	r := newRelay(p.Name, config, log, masker)
	defer r.cancelAll()
	r.reloads = &reloader{relay: r, program: p, options: o, env: env}
	keepStarting := context.AfterFunc(ctx, r.stopSources)
	err := r.start()
	keepStarting()
	if err != nil {
		return fmt.Errorf("relay %s cannot start: %w", p.Name, masker.MaskError(err))
	}
	stop := make(chan os.Signal, 1)
	defer context.AfterFunc(ctx, func() { stop <- contextEnded{} })()
	if r.supervise(r.work, stop) == exitOK {
		return nil
	}
	if cause := context.Cause(r.failure); cause != nil {
		return fmt.Errorf("relay %s failed: %w", p.Name, masker.MaskError(cause))
	}
	return fmt.Errorf("relay %s ended with messages that did not get through; see its log", p.Name)
}

// contextEnded stands for the signal that would stop a program.
type contextEnded struct{}

func (contextEnded) String() string { return "context ended" }
func (contextEnded) Signal()        {}
