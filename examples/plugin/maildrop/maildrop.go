// Package maildrop is an example plugin. Its type "maildrop" is a folder with a file for each message.
package maildrop

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/plugin"
)

const optionsSchema = `{
  "type": "object",
  "required": ["dir"],
  "additionalProperties": false,
  "properties": {"dir": {"type": "string", "minLength": 1}, "once": {"type": "boolean"}}
}`

// Plugin returns the types that the package adds.
func Plugin() plugin.Plugin {
	return plugin.Plugin{
		Sources: []plugin.Type[plugin.Source]{{
			Name: "maildrop", Description: "Takes each file in a folder, and removes it once it is safe.", OptionsSchema: optionsSchema,
			Open: func(c plugin.Config) (plugin.Source, error) { return open(c) },
		}},
		Destinations: []plugin.Type[plugin.Destination]{{
			Name: "maildrop", Description: "Writes each body to a file named for its id.", OptionsSchema: optionsSchema,
			Open: func(c plugin.Config) (plugin.Destination, error) { return open(c) },
		}},
	}
}

type folder struct {
	Dir string
	// Once makes a source end when it has read what is there.
	Once bool

	log      *slog.Logger
	inFlight sync.Map // by file name
}

func open(c plugin.Config) (*folder, error) {
	f := &folder{log: c.Log}
	if err := json.Unmarshal(c.Options, f); err != nil {
		return nil, plugin.Fail(plugin.Permanent, err)
	}
	c.Log.Info("folder opened", "dir", f.Dir, "pid", os.Getpid())
	return f, os.MkdirAll(f.Dir, 0o755)
}

func (f *folder) Close() error { return nil }

func (f *folder) Check(context.Context) error {
	_, err := os.Stat(f.Dir)
	return err
}

// Send renames the file into place, so that a reader never sees a part of it.
func (f *folder) Send(_ context.Context, m *plugin.Message) (*plugin.Reply, error) {
	name := url.QueryEscape(m.ID()) + ".msg"
	partial := filepath.Join(f.Dir, name+".partial")
	err := os.WriteFile(partial, m.Body(), 0o644)
	if err == nil {
		err = os.Rename(partial, filepath.Join(f.Dir, name))
	}
	if err != nil {
		return nil, plugin.Fail(plugin.Transient, err, "io")
	}
	return nil, nil
}

func (f *folder) Run(ctx context.Context, emit plugin.Emit) error {
	for ticks := time.Tick(100 * time.Millisecond); ; {
		entries, err := os.ReadDir(f.Dir)
		for _, e := range entries {
			if err == nil && filepath.Ext(e.Name()) == ".msg" {
				err = f.take(e.Name(), emit)
			}
		}
		if err != nil || f.Once {
			return err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}

func (f *folder) take(name string, emit plugin.Emit) error {
	if _, taken := f.inFlight.LoadOrStore(name, true); taken {
		return nil
	}
	path := filepath.Join(f.Dir, name)
	body, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) { // it was settled after the folder was listed
		f.inFlight.Delete(name)
		return nil
	} else if err != nil {
		return err
	}
	m := message.New(body)
	m.SetID(strings.TrimSuffix(name, ".msg"))
	m.Sniff(message.SniffAny)
	return emit(m, func(final bool) {
		defer f.inFlight.Delete(name)
		if !final {
			return
		}
		if err := os.Remove(path); err != nil {
			f.log.Warn("the file will be read again", "error", err)
		}
	})
}
