// Package command runs plugins that are programs, over hashicorp/go-plugin.
//
// One process serves all of a plugin's sources and destinations. If it dies,
// the calls in hand fail as "connect", and the next one starts it again.
package command

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/plugged"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	pb "github.com/hikyakuc/hikyakuc/runtime/internal/pluginpb"
	"github.com/hikyakuc/hikyakuc/runtime/plugin"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	// A process that keeps dying is started again after a backoff between these.
	relaunchWait  = 250 * time.Millisecond
	relaunchLimit = 30 * time.Second
)

// New returns the provider. After a reload, the next launch has the new arguments and variables.
func New(s settings.Plugin) plugged.Provider {
	return plugged.Provider{Name: s.Name, Load: func(h *driver.Host) (plugin.Plugin, error) {
		if h == nil {
			return plugin.Plugin{}, nil
		}
		p := host.Shared(h.Relay, processKey(s.Name), func() *process {
			p := &process{log: h.Logger.With("plugin", s.Name), stopping: h.Stopping}
			p.current.Dial, p.current.Disconnect = p.relaunch, p.retire
			return p
		})
		return p.describe(h, s)
	}}
}

type processKey string

type process struct {
	log      *slog.Logger
	stopping context.Context
	current  connection.Lazy[*instance]
	ending   sync.WaitGroup

	mu        sync.Mutex
	settings  settings.Plugin
	types     *plugin.Plugin
	deaths    int // in a row
	notBefore time.Time
	closed    bool
}

func (p *process) describe(h *driver.Host, s settings.Plugin) (plugin.Plugin, error) {
	p.mu.Lock()
	p.settings = s
	known := p.types
	p.mu.Unlock()
	if known != nil {
		return *known, nil
	}
	h.OnExit(p.stop)
	answer := new(pb.DescribeResponse)
	l, err := living(h.Work, &p.current)
	if err == nil {
		err = l.ask(h.Work, "Describe", new(pb.DescribeRequest), answer)
	}
	if err != nil {
		return plugin.Plugin{}, err
	}
	types := new(plugin.Plugin)
	for _, kind := range answer.GetKinds() {
		if kind.GetRole() == pb.Role_ROLE_SOURCE {
			types.Sources = append(types.Sources, typeOf(kind, p.openSource))
		} else if kind.GetRole() == pb.Role_ROLE_SINK {
			types.Destinations = append(types.Destinations, typeOf(kind, p.openDestination))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.types = types
	return *types, nil
}

func typeOf[T any](kind *pb.Kind, open func(kind string, c plugin.Config) (T, error)) plugin.Type[T] {
	return plugin.Type[T]{
		Name: kind.GetName(), Description: kind.GetDescription(), OptionsSchema: kind.GetOptionsSchemaJson(),
		Open: func(c plugin.Config) (T, error) { return open(kind.GetName(), c) },
	}
}

// relaunch starts the program, unless it is too soon after the last time.
func (p *process) relaunch(ctx context.Context) (*instance, error) {
	p.mu.Lock()
	s, wait, closed := p.settings, time.Until(p.notBefore), p.closed
	p.mu.Unlock()
	if wait > 0 || closed {
		return nil, &driver.Error{Tags: []string{"connect"}, RetryAfter: wait, Err: errors.New("the plugin is not running")}
	}
	l, err := launch(ctx, s, p.log)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.types != nil {
		p.deaths++
		p.notBefore = time.Now().Add(backoff.Wait(p.deaths, relaunchWait, relaunchLimit, "none"))
	}
	return l, err
}

// retire ends an instance, and does not wait for that.
func (p *process) retire(l *instance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.log.Warn("the plugin has ended", "help", "read the plugin's own lines above; the relay starts it again")
	}
	if time.Since(l.born) > relaunchLimit {
		p.deaths = 0
	}
	p.ending.Go(l.end)
}

func (p *process) stop() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.current.Close()
	p.ending.Wait()
}

// living returns what c has, or its successor if that has ended. A launch goes on for others if ctx ends first.
func living[T interface {
	comparable
	ended() bool
}](ctx context.Context, c *connection.Lazy[T]) (T, error) {
	v, err := c.Get(ctx)
	if err != nil || !v.ended() {
		return v, err
	}
	c.Drop(v)
	return c.Get(ctx)
}
