package sse

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/gate"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	// maxBehind is how many events a client may have waiting before it is cut off.
	maxBehind = 256
	// maxKeptBytes bounds the events kept for replay, and so those that wait.
	maxKeptBytes = 16 << 20
	pingEvery    = 15 * time.Second
	// flushWait is how long clients get to take the last events.
	flushWait = time.Second
)

const streamHead = "HTTP/1.1 200 OK\r\nContent-Type: " + contentType + "\r\nCache-Control: no-cache\r\nX-Accel-Buffering: no\r\nConnection: close\r\n\r\n"

var (
	oneLine   = strings.NewReplacer("\r", "", "\n", "", "\x00", "")
	dataLines = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")
)

// New returns a destination that serves its messages to every client that is connected.
func New(s settings.SSE, options ...gate.Option) driver.Destination {
	return &destination{settings: s, options: options}
}

type destination struct {
	settings settings.SSE
	options  []gate.Option
	gate     *gate.Gate
	hub      *hub
}

// A hub is the clients and the latest events, which outlive a reload.
type hub struct {
	keep    int
	door    *httpport.Door // nil in a relay that is offline
	streams sync.WaitGroup

	mu      sync.Mutex
	users   []*destination // the oldest is the one in service
	kept    []event
	bytes   int
	clients map[*client]bool
}

type hubKey struct{ owner, listen, path string }

type event struct{ id, text string }

type client struct {
	conn   net.Conn
	events chan string
	bytes  atomic.Int64 // of those that wait
}

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Open(h *driver.Host) (err error) {
	if d.gate, err = gate.Open(h, d.options...); err != nil {
		return err
	}
	d.hub = host.Shared(h.Relay, hubKey{h.Name, d.settings.Listen, d.settings.Path}, func() *hub {
		hub := &hub{keep: cmp.Or(d.settings.Replay, 1000), clients: map[*client]bool{}}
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
	if hub.door, err = httpport.OpenDoor(h, d.settings.WebListen, d.gate, hub); err != nil {
		return fmt.Errorf("destination %q: %w", h.Name, err)
	}
	go func() {
		if err := hub.door.Run(h.Ending); err != nil {
			h.Fail(fmt.Errorf("destination %q: %w", h.Name, err))
		}
	}()
	return nil
}

func (d *destination) Close() error {
	hub := d.hub
	hub.mu.Lock()
	hub.users = slices.DeleteFunc(hub.users, func(other *destination) bool { return other == d })
	if len(hub.users) > 0 && hub.door != nil {
		defer hub.mu.Unlock()
		commit, err := hub.door.Renew(hub.users[0].gate)
		if err == nil {
			commit()
		}
		return err
	}
	for c := range hub.clients {
		close(c.events)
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
	d.hub.publish(event{id, "id: " + id + "\n" + name + "data: " + dataLines.Replace(value.View(body)) + "\n\n"})
	return nil, nil
}

func (hub *hub) publish(e event) {
	hub.mu.Lock()
	defer hub.mu.Unlock()
	hub.kept, hub.bytes = append(hub.kept, e), hub.bytes+len(e.text)
	for len(hub.kept) > hub.keep || hub.bytes > maxKeptBytes {
		hub.bytes -= len(hub.kept[0].text)
		hub.kept[0], hub.kept = event{}, hub.kept[1:]
	}
	for c := range hub.clients {
		if len(c.events) < maxBehind && c.bytes.Load() < maxKeptBytes {
			c.bytes.Add(int64(len(e.text)))
			c.events <- e.text
		} else {
			delete(hub.clients, c)
			close(c.events)
			_ = c.conn.SetDeadline(time.Now()) // closing could block
		}
	}
}

// join returns the events after the one with an id, or false once the hub has closed.
func (hub *hub) join(c *client, lastID string) (missed []event, ok bool) {
	hub.mu.Lock()
	defer hub.mu.Unlock()
	if hub.clients == nil {
		return nil, false
	}
	hub.clients[c] = true
	hub.streams.Add(1)
	if i := slices.IndexFunc(hub.kept, func(e event) bool { return e.id == lastID }); i >= 0 {
		missed = slices.Clone(hub.kept[i+1:])
	}
	return missed, true
}

// ServeHTTP takes the connection over, so that it outlasts a listener that stops with the sources.
func (hub *hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		httpport.Refuse(w, http.StatusMethodNotAllowed)
		return
	}
	hub.mu.Lock()
	door := hub.door
	hub.mu.Unlock()
	if _, err := door.Admit(w, r); err != nil {
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	if r.Method == http.MethodHead {
		_, _ = io.WriteString(conn, streamHead) // the client may have left
		return
	}
	c := &client{conn: conn, events: make(chan string, maxBehind)}
	missed, ok := hub.join(c, r.Header.Get("Last-Event-Id"))
	if !ok {
		return
	}
	defer hub.streams.Done()
	c.stream(missed)
	hub.mu.Lock()
	defer hub.mu.Unlock()
	delete(hub.clients, c)
}

// stream writes until a write fails or the events end. A bufio.Writer keeps its error for Flush.
func (c *client) stream(missed []event) {
	w, ticks := bufio.NewWriter(c.conn), time.Tick(pingEvery)
	_, _ = w.WriteString(streamHead)
	for _, e := range missed {
		_, _ = w.WriteString(e.text)
	}
	for open := true; (len(c.events) > 0 || w.Flush() == nil) && open; {
		text := ": ping\n\n"
		select {
		case text, open = <-c.events:
			c.bytes.Add(-int64(len(text)))
		case <-ticks:
		}
		_, _ = w.WriteString(text)
	}
}
