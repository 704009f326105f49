package sse

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/connlimit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
)

const (
	// maxKeptBytes bounds the events kept for replay, and how far a client may fall behind.
	maxKeptBytes = 16 << 20
	// eventOverhead is the memory that an event takes besides its text.
	eventOverhead = 64
	pingEvery     = 15 * time.Second
)

// A hub is the clients and the latest events, which outlive a reload.
type hub struct {
	keep       int
	streamPath *httpport.StreamPath // nil in a relay that is offline
	streams    sync.WaitGroup
	cutOff     metric.Counter
	slow, gaps *host.LogSummary

	mu      sync.Mutex
	users   []*destination // the oldest is the one in service
	kept    []*event
	last    *event
	clients map[*client]bool
}

// An event is in a list that all clients follow, each at its own pace.
type event struct {
	id, text   string
	start, end int64 // in the bytes of all events so far
	next       atomic.Pointer[event]
}

type client struct {
	conn    net.Conn
	wake    host.Bell    // closed when no more events will come
	written atomic.Int64 // the end of the last event that it took
}

func (hub *hub) publish(id, text string) {
	hub.mu.Lock()
	defer hub.mu.Unlock()
	e := &event{id: id, text: text, start: hub.last.end, end: hub.last.end + int64(len(text)+eventOverhead)}
	hub.last.next.Store(e)
	hub.last, hub.kept = e, append(hub.kept, e)
	for len(hub.kept) > hub.keep || len(hub.kept) > 0 && e.end-hub.kept[0].start > maxKeptBytes {
		hub.kept[0], hub.kept = nil, hub.kept[1:]
	}
	for c := range hub.clients {
		if e.start-c.written.Load() > maxKeptBytes {
			hub.cut(c)
			continue
		}
		c.wake.Ring()
	}
}

func (hub *hub) cut(c *client) {
	delete(hub.clients, c)
	close(c.wake)
	_ = c.conn.SetDeadline(time.Now()) // closing could block
	hub.cutOff.Add(1)
	hub.slow.Log("remote_addr", c.conn.RemoteAddr().String())
}

// join returns the event after which c begins, or nil once the hub has closed.
func (hub *hub) join(c *client, lastID string) *event {
	hub.mu.Lock()
	defer hub.mu.Unlock()
	if hub.clients == nil {
		return nil
	}
	hub.clients[c] = true
	hub.streams.Add(1)
	after := hub.last
	if i := slices.IndexFunc(hub.kept, func(e *event) bool { return e.id == lastID }); i >= 0 {
		after = hub.kept[i]
	} else if lastID != "" {
		hub.gaps.Log("remote_addr", c.conn.RemoteAddr().String())
	}
	c.written.Store(after.end)
	return after
}

// inService returns the path, and the origins that the spec now allows.
func (hub *hub) inService() (streamPath *httpport.StreamPath, origins []string) {
	hub.mu.Lock()
	defer hub.mu.Unlock()
	if len(hub.users) > 0 {
		origins = hub.users[0].settings.AllowOrigins
	}
	return hub.streamPath, origins
}

// ServeHTTP takes the connection over, so that it outlasts a listener that stops with the sources.
func (hub *hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	streamPath, origins := hub.inService()
	allowed := allowOrigin(w.Header(), r, origins)
	if r.Method == http.MethodOptions && r.Header.Get("Origin") != "" {
		answerPreflight(w, r, allowed)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		httpport.Refuse(w, http.StatusMethodNotAllowed)
		return
	}
	if _, err := streamPath.Admit(w, r); err != nil {
		return
	}
	head := streamHead(w.Header())
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	if r.Method == http.MethodHead {
		_, _ = io.WriteString(conn, head) // the client may have left
		return
	}
	c := &client{conn: conn, wake: host.NewBell()}
	after := hub.join(c, r.Header.Get("Last-Event-Id"))
	if after == nil {
		return
	}
	defer hub.streams.Done()
	c.stream(head, after)
	hub.mu.Lock()
	defer hub.mu.Unlock()
	delete(hub.clients, c)
}

func streamHead(header http.Header) string {
	header.Set("Content-Type", contentType)
	header.Set("Cache-Control", "no-cache")
	header.Set("X-Accel-Buffering", "no")
	header.Set("Connection", "close")
	var fields strings.Builder
	_ = header.Write(&fields) // a builder takes all
	return "HTTP/1.1 200 OK\r\n" + fields.String() + "\r\n"
}

// stream writes until a write fails or the events end. A bufio.Writer keeps its error for Flush.
func (c *client) stream(head string, after *event) {
	w := bufio.NewWriterSize(c.conn, 16<<10)
	ticks := time.Tick(pingEvery)
	place := connlimit.Of(c.conn.LocalAddr())
	_, _ = w.WriteString(head)
	for open := true; ; {
		for e := after.next.Load(); e != nil; e = e.next.Load() {
			if _, err := w.WriteString(e.text); err != nil {
				return
			}
			c.written.Store(e.end)
			after = e
		}
		if w.Flush() != nil || !open {
			return
		}
		place.Written()
		select {
		case _, open = <-c.wake:
		case <-ticks:
			_, _ = w.WriteString(": ping\n\n")
		}
	}
}
