package sse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// flushWait is how long clients get to take the last events.
const flushWait = time.Second

var (
	oneLine   = strings.NewReplacer("\r", "", "\n", "", "\x00", "")
	dataLines = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")
)

// New returns a destination that serves its messages to every client that is connected.
func New(s settings.SSE, options ...auth.Option) driver.Destination {
	s = s.WithDefaults()
	return &destination{settings: s, options: options}
}

type destination struct {
	settings settings.SSE
	options  []auth.Option
	guard    *auth.Guard
	hub      *hub
}

type hubKey struct{ owner, listen, path string }

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Open(h *driver.Host) (err error) {
	if d.guard, err = auth.Open(h, d.options...); err != nil {
		return err
	}
	d.hub = host.Shared(h.Relay, hubKey{h.Name, d.settings.Listen, d.settings.Path}, func() *hub {
		hub := &hub{keep: d.settings.Replay, last: new(event), clients: map[*client]bool{}}
		h.OnStart(func() error { return hub.serve(h, d) })
		return hub
	})
	d.hub.mu.Lock()
	defer d.hub.mu.Unlock()
	d.hub.users = append(d.hub.users, d)
	return nil
}

func (hub *hub) serve(h *driver.Host, d *destination) (err error) {
	hub.mu.Lock()
	defer hub.mu.Unlock()
	hub.cutOff = h.Metrics.Counter(metric.SlowReaders, h.Name)
	hub.slow = h.Warnings("a client fell 16MiB behind, and was cut off", "have it connect again with Last-Event-ID, and read faster", time.Minute)
	hub.gaps = h.Warnings("a client resumed from an event that is not kept, and may have missed some", "raise the destination's replay", time.Minute)
	if hub.streamPath, err = httpport.OpenStreamPath(h, d.settings.WebListen, d.guard, hub); err != nil {
		return fmt.Errorf("destination %q: %w", h.Name, err)
	}
	go func() {
		if err := hub.streamPath.Run(h.Ending); err != nil {
			h.Fail(fmt.Errorf("destination %q: %w", h.Name, err))
		}
	}()
	return nil
}

func (d *destination) Close() error {
	hub := d.hub
	hub.mu.Lock()
	hub.users = slices.DeleteFunc(hub.users, func(other *destination) bool { return other == d })
	if len(hub.users) > 0 && hub.streamPath != nil {
		defer hub.mu.Unlock()
		commit, err := hub.streamPath.Renew(hub.users[0].guard)
		if err == nil {
			commit()
		}
		return err
	}
	for c := range hub.clients {
		close(c.wake)
		defer time.AfterFunc(flushWait, func() { c.conn.Close() }).Stop()
	}
	hub.clients = nil
	hub.mu.Unlock()
	hub.streams.Wait()
	return nil
}

func (d *destination) Send(_ context.Context, m *message.Message) (*driver.Reply, error) {
	body, err := d.settings.Body.Body(m)
	if err != nil {
		return nil, driver.TemplateError("body", err)
	}
	name := m.Subject
	if d.settings.Event.IsSet() {
		if name, err = d.settings.Event.Render(m); err != nil {
			return nil, driver.TemplateError("event", err)
		}
	}
	if name = oneLine.Replace(name); name != "" {
		name = "event: " + name + "\n"
	}
	id := strings.Clone(oneLine.Replace(m.IdempotencyKey()))
	d.hub.publish(id, "id: "+id+"\n"+name+"data: "+dataLines.Replace(value.View(body))+"\n\n")
	return nil, nil
}
