// Package plugged makes drivers and stores of the types that plugins add.
//
// Which plugin has a type, and whether its options fit, is found out when the relay starts.
package plugged

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/hikyakuc/hikyakuc/internal/schemaset"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/plugin"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform/validate"
	"github.com/hikyakuc/hikyakuc/stores"
)

// A Provider is one of the spec's plugins.
type Provider struct {
	Name string
	// Load is given nil for a store, which only a package can add.
	Load func(*driver.Host) (plugin.Plugin, error)
}

// Package returns the provider of a plugin that is compiled in.
func Package(name string, load func() plugin.Plugin) Provider {
	return Provider{name, func(*driver.Host) (plugin.Plugin, error) { return load(), nil }}
}

// A use is a type with its options.
type use struct {
	typ       string
	options   settings.JSON
	providers []Provider
}

// find returns the one type of a kind with u's name, and its configuration but for the names.
func find[T any](u use, h *driver.Host, kind string, of func(plugin.Plugin) []plugin.Type[T]) (found plugin.Type[T], _ plugin.Config, _ error) {
	var owners, others []string
	for _, provider := range u.providers {
		p, err := provider.Load(h)
		if err != nil {
			return found, plugin.Config{}, fmt.Errorf("plugin %q: %w", provider.Name, err)
		}
		for _, t := range of(p) {
			others = append(others, t.Name)
			if t.Name == u.typ {
				found, owners = t, append(owners, provider.Name)
			}
		}
	}
	c := plugin.Config{Options: []byte(cmp.Or(u.options, "{}"))}
	if h != nil {
		c.Relay, c.Name, c.Log = h.RelayName, h.Name, h.Log
	}
	switch len(owners) {
	case 0:
		return found, c, fmt.Errorf("no plugin has the %s type %q; they have %q", kind, u.typ, others)
	case 1:
		return found, c, checkOptions(found.OptionsSchema, c.Options)
	}
	return found, c, fmt.Errorf("the plugins %q all have the %s type %q", owners, kind, u.typ)
}

func checkOptions(schema string, options []byte) error {
	if schema == "" {
		return nil
	}
	const name = "options.json"
	_, err := schemaset.Compile(name, func(asked string) (string, error) {
		if asked != name {
			return "", errors.New("it must be whole")
		}
		return schema, nil
	})
	if err != nil {
		return fmt.Errorf("the plugin's schema for options: %w", err)
	}
	if err := validate.Step([]validate.Document{{URL: name, JSON: schema}}).Apply(context.Background(), message.New(options)); err != nil {
		return fmt.Errorf("options do not fit the plugin's %w", err)
	}
	return nil
}

// Store returns the opener of a store.
func Store(s settings.Plugged, typ, name string, providers ...Provider) stores.Opener {
	return func(relay string, log *slog.Logger) (stores.Store, error) {
		t, c, err := find(use{typ, s.Options, providers}, nil, "store", func(p plugin.Plugin) []plugin.Type[stores.Store] { return p.Stores })
		c.Relay, c.Name, c.Log = relay, name, log
		if err != nil {
			return nil, err
		}
		return t.Open(c)
	}
}

// Destination returns a destination.
func Destination(s settings.Plugged, typ string, providers ...Provider) driver.Destination {
	return &destination{use: use{typ, s.Options, providers}}
}

type destination struct {
	use
	plugin.Destination
	host *driver.Host
}

func (d *destination) Keys() settings.Driver { return &settings.Plugged{Options: d.options} }

func (d *destination) Open(h *driver.Host) (err error) {
	d.host = h
	defer h.Recover(&err)
	t, c, err := find(d.use, h, "destination", func(p plugin.Plugin) []plugin.Type[plugin.Destination] { return p.Destinations })
	if err == nil {
		d.Destination, err = t.Open(c)
	}
	return err
}

func (d *destination) Batches() bool { return driver.Batches(d.Destination) }

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	d.Destination.(driver.BatchSender).SendBatch(ctx, msgs, errs)
}

func (d *destination) Check(ctx context.Context, _ string) (err error) {
	defer d.host.Recover(&err)
	return check(ctx, d.Destination)
}

func (d *destination) Close() (err error) {
	defer d.host.Recover(&err)
	return d.Destination.Close()
}

func check(ctx context.Context, v io.Closer) error {
	if checker, ok := v.(plugin.Checker); ok {
		return checker.Check(ctx)
	}
	return nil
}

// Source returns a source.
func Source(s settings.PluggedSource, typ string, providers ...Provider) driver.Source {
	return subscribe.New(&consumer{use: use{typ, s.Options, providers}}, s.Reconnect)
}

type consumer struct {
	use
	found  plugin.Type[plugin.Source]
	config plugin.Config
	host   *driver.Host
}

func (c *consumer) Open(h *driver.Host) (err error) {
	c.found, c.config, err = find(c.use, h, "source", func(p plugin.Plugin) []plugin.Type[plugin.Source] { return p.Sources })
	c.config.Ack, c.host = "delivered", h
	return err
}

func (c *consumer) Probe(ctx context.Context, _ string) error {
	source, err := c.found.Open(c.config)
	if err != nil {
		return err
	}
	return errors.Join(check(ctx, source), source.Close())
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) (err error) {
	defer c.host.Recover(&err)
	config := c.config
	config.Ack = cmp.Or(s.Intake.Settings().Ack, config.Ack)
	source, err := c.found.Open(config)
	if err != nil && driver.Classify(err).Class == driver.Permanent {
		return subscribe.End{Err: err}
	} else if err != nil {
		return err
	}
	s.Connected()
	err = c.run(ctx, source, s)
	s.Wait()
	if closing := source.Close(); ctx.Err() != nil {
		return closing
	} else if err == nil || errors.Is(err, plugin.ErrFatal) {
		return subscribe.End{Err: cmp.Or(err, closing)}
	}
	return err
}

// run takes a panic for a failure, after which the source is opened again.
func (c *consumer) run(ctx context.Context, source plugin.Source, s *subscribe.Session) (err error) {
	defer c.host.Recover(&err)
	return source.Run(ctx, func(m *plugin.Message, settle func(bool)) error {
		return s.Submit(ctx, m, subscribe.SettleFunc(func(final bool) {
			defer c.host.Recover(new(error)) // the message is over, so nothing is left to fail
			settle(final)
		}))
	})
}
