// Package service runs a relay inside another program. A package that
// hikyakuc generate --package writes calls it.
package service

import (
	"context"
	"log/slog"

	prom "github.com/prometheus/client_golang/prometheus"

	"github.com/hikyakuc/hikyakuc/runtime/admin/prometheus"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
)

// Options are what a relay would otherwise take from its process.
type Options struct {
	// Env has the variables for {{env.NAME}} and for secrets. If it is nil, they are the process's own.
	Env map[string]string
	// Vars fill ${NAME} in references to secrets, as --var does.
	Vars map[string]string
	// Logger gets the log, with secrets masked. If it is nil, the log goes to stderr.
	Logger *slog.Logger
	// Registerer, if set, gets the metrics while the relay runs, each with the label relay.
	Registerer prom.Registerer
}

// Run runs p until ctx ends or its sources do, and then for as long as its shutdown takes. The
// error says that it could not start, that it failed, or that some input did not get through.
func Run(ctx context.Context, p relay.Program, o Options) error {
	registry, release, err := prometheus.Within(o.Registerer, p.Name)
	if err != nil {
		return err
	}
	defer release()
	return relay.Run(ctx, p, relay.Embedding{Env: o.Env, Vars: o.Vars, Logger: o.Logger, Metrics: func() metric.Registry { return registry }})
}
