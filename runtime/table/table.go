// Package table holds the tables of a spec, and the transform that finds rows in them.
//
// A step knows its table by name, so a reload replaces the rows and leaves the step alone.
package table

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Rows are the content of a table. They are safe for concurrent use.
type Rows interface {
	// Find returns the row with key, if there is one. It does not keep key.
	Find(ctx context.Context, key string) (row value.Value, found bool, err error)
	// Close may wait for the calls of Find that are in progress.
	Close()
}

// A Table is one that has not been read yet.
type Table struct {
	Settings settings.Table
	// Load must not need a remote system to be up. Its rows need no closing until they have been used.
	Load func(settings.Table) (Rows, error)
}

// currentKey is the name of a table, under which the host shares the rows in use.
type currentKey string

func current(h *host.Relay, name string) *atomic.Pointer[Rows] {
	return host.Shared(h, currentKey(name), func() *atomic.Pointer[Rows] { return new(atomic.Pointer[Rows]) })
}

// Open loads the rows. Steps go on with those that they have until commit is called.
func (t *Table) Open(h *host.Relay) (commit func(), err error) {
	rows, err := t.Load(t.Settings.WithDefaults())
	if err != nil {
		return nil, fmt.Errorf("table %q: %w", t.Settings.Name, err)
	}
	inUse := current(h, t.Settings.Name)
	return func() {
		if old := inUse.Swap(&rows); old != nil {
			go (*old).Close()
			return
		}
		h.OnExit(func() { (*inUse.Load()).Close() })
	}, nil
}

// Finder returns what finds the rows of a destination's keys.
func Finder(name string) func(context.Context, *host.Relay, string) (value.Value, error) {
	return func(ctx context.Context, h *host.Relay, key string) (value.Value, error) {
		row, found, err := (*current(h, name).Load()).Find(ctx, key)
		if err == nil && !found {
			err = noRow(key)
		}
		if err != nil {
			return row, fmt.Errorf("table %s: %w", name, err)
		}
		return row, nil
	}
}

func noRow(key string) error {
	return secret.NewDetailed("no row has the key", fmt.Sprintf("no row has the key %.200q", key))
}

// Lookup returns the step for a table in memory.
func Lookup(s settings.Lookup) transform.Step {
	l := &lookup{settings: s.WithDefaults(), path: strings.Split(s.Into, ".")}
	return transform.Step{
		Attach: func(h *host.Host) { l.rows = current(h.Relay, s.Table) },
		Apply: func(ctx context.Context, m *message.Message) error {
			err := l.apply(ctx, m)
			if err == nil || errors.Is(err, transform.ErrDrop) {
				return err
			}
			return fmt.Errorf("lookup in %s: %w", s.Table, err)
		},
	}
}

// RemoteLookup returns the step for a table in a database.
func RemoteLookup(s settings.Lookup) transform.Step {
	step := Lookup(s)
	step.Waits = true
	return step
}

type lookup struct {
	settings settings.Lookup
	path     []string
	rows     *atomic.Pointer[Rows]
}

func (l *lookup) apply(ctx context.Context, m *message.Message) error {
	key, err := l.settings.Key.Render(m)
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	root, err := transform.Object(m)
	if err != nil {
		return err
	}
	switch row, found, err := (*l.rows.Load()).Find(ctx, key); {
	case err != nil:
		return err
	case found:
		return transform.Put(m, root, l.path, row)
	case l.settings.OnMissing == "skip":
		return nil
	case l.settings.OnMissing == "drop":
		return transform.ErrDrop
	}
	return noRow(key)
}
