package relay

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/stores"
)

// A reloader gives a running relay the secrets, variables and certificates as
// they are now. It changes all or nothing, and never holds a message up.
type reloader struct {
	*relay
	program Program
	options options

	mu  sync.Mutex
	env *Env
}

// A change has been prepared, and is either committed or abandoned.
type change struct{ commit, abandon func() }

// A renewable store can take over the connection of another of its type.
type renewable interface{ Renew(next stores.Store) }

func (r *reloader) onHangUp() {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	go func() {
		for range hangUps {
			_ = r.Control.Reload() // it is logged
		}
	}()
}

func (r *reloader) reload() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	outcome, err := r.attempt()
	r.Registry.Counter(metric.Reloads, outcome).Add(1)
	if err != nil {
		r.Logger.Error("reload refused; the old values stay", "outcome", outcome, "error", err,
			"help", "correct the value and reload; if the outcome is needs_restart, restart the relay")
		return fmt.Errorf("%w: %w", host.ErrNotReloaded, r.Masker.MaskError(err))
	}
	r.Logger.Info("reloaded")
	return nil
}

func (r *reloader) attempt() (outcome string, _ error) {
	next, env := describe(r.program, r.options, r.Masker)
	if len(env.problems) > 0 {
		return "invalid", errors.Join(env.problems...)
	}
	if keys := changedKeys(r.env.fixed, env.fixed); len(keys) > 0 {
		return "needs_restart", fmt.Errorf("only a restart can change %s", strings.Join(keys, ", "))
	}
	var changes []change
	err := r.prepareClients(next, &changes)
	// Routers keep caches and counts, so they are made anew only if they could differ.
	if err == nil && (!maps.Equal(r.env.secrets, env.secrets) || !maps.Equal(r.env.vars, env.vars)) {
		err = r.prepareRoutes(next, &changes)
	}
	for _, c := range changes {
		if err == nil {
			c.commit()
		} else if c.abandon != nil {
			c.abandon()
		}
	}
	if err != nil {
		return "failed", err
	}
	r.env = env
	if next.Admin != nil {
		r.config.Admin.Reload(next.Admin)
	}
	if next.Tracing != nil {
		r.config.Tracing.Reload(next.Tracing)
	}
	return "ok", nil
}

func changedKeys(old, next map[string]string) (keys []string) {
	for _, values := range []map[string]string{old, next} {
		for key := range values {
			if old[key] != next[key] {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (r *reloader) prepareClients(next Config, changes *[]change) error {
	for i, s := range r.sources {
		if running, ok := s.driver.(driver.Reloader); ok {
			commit, err := running.Reload(next.Sources[i].Driver)
			if err != nil {
				return fmt.Errorf("source %q: %w", s.name, err)
			}
			*changes = append(*changes, change{commit: commit})
		}
	}
	for i, e := range endpointsOf(next) {
		client := r.clients[i]
		if err := client.open(e.driver); err != nil {
			return err
		}
		*changes = append(*changes, change{
			commit:  func() { go client.closed(client.Replace(e.driver)) },
			abandon: func() { client.closed(e.driver.Close) },
		})
	}
	for _, t := range next.Tables {
		commit, err := t.Open(r.Relay)
		if err != nil {
			return err
		}
		*changes = append(*changes, change{commit: commit})
	}
	for i, s := range r.stores {
		if running, ok := s.Store.(renewable); ok {
			store, err := r.openStore(next.Stores[i])
			if err != nil {
				return err
			}
			*changes = append(*changes, change{func() { running.Renew(store) }, func() { _ = store.Close() }}) // it was never used
		}
	}
	return nil
}

func (r *reloader) prepareRoutes(next Config, changes *[]change) error {
	table, err := r.openTable(&next)
	if err != nil {
		return err
	}
	*changes = append(*changes, change{commit: func() {
		r.table.Store(table)
		for _, s := range r.sources {
			s.findRoutes()
		}
		for i, d := range r.destinations {
			d.SetTransforms(afterSplits(next.Destinations[i].Transforms))
		}
	}})
	return nil
}
