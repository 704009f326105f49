package ws

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/coder/websocket"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/web"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// pongTurnWait is how long a pong waits for the write that is under way.
const pongTurnWait = 100 * time.Millisecond

// New returns a destination with one connection, which it dials when it is needed.
func New(s settings.WS) driver.Destination { return &destination{settings: s} }

type destination struct {
	settings settings.WS
	outlet   *connection.Outlet
}

// A transport is an [connection.Transport].
type transport struct {
	conn    *websocket.Conn
	kind    websocket.MessageType
	writing atomic.Pointer[time.Time] // when the write that is under way began
}

func (t *transport) Write(body []byte) error {
	t.writing.Store(new(time.Now()))
	defer t.writing.Store(nil)
	return t.conn.Write(context.Background(), t.kind, body)
}

// mayPong skips a pong behind a write that is stuck: the library would give up on it, and close the connection.
func (t *transport) mayPong(context.Context, []byte) bool {
	began := t.writing.Load()
	if began == nil {
		return true
	}
	for t.writing.Load() == began && time.Since(*began) < pongTurnWait {
		time.Sleep(time.Millisecond)
	}
	return t.writing.Load() != began
}

func (t *transport) Discard(w io.Writer) error {
	t.conn.SetReadLimit(-1)
	for {
		_, r, err := t.conn.Reader(context.Background())
		if err == nil {
			_, err = io.Copy(w, r)
		}
		if err != nil {
			return err
		}
	}
}

// Goodbye pings first, since the library waits only briefly for the answer to a close frame.
func (t *transport) Goodbye(ctx context.Context, _ <-chan struct{}) {
	if t.conn.Ping(ctx) == nil {
		_ = t.conn.Close(websocket.StatusNormalClosure, "") // the peer has everything
	}
}

func (t *transport) Close() error { return t.conn.CloseNow() }

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Open(h *driver.Host) error {
	client, err := web.NewClient(d.settings.WebClient)
	d.outlet = connection.NewOutlet(h.Work, func(ctx context.Context) (_ *connection.Link, err error) {
		t := &transport{kind: websocket.MessageText}
		if d.settings.Frame == "binary" {
			t.kind = websocket.MessageBinary
		}
		if t.conn, err = dial(ctx, client, d.settings.URL, t.mayPong); err != nil {
			return nil, err
		}
		return connection.NewLink(t), nil
	})
	return err
}

// connect replaces a connection that ended in the normal way. Any other end is an error, once.
func (d *destination) connect(ctx context.Context) (*connection.Link, error) {
	for again := true; ; again = false {
		l, err := d.outlet.Get(ctx)
		if err != nil || l.Err() == nil {
			return l, err
		}
		d.outlet.Drop(l)
		if !again || !isNormal(websocket.CloseStatus(l.Err())) {
			return nil, classify(l.Err())
		}
	}
}

func isNormal(code websocket.StatusCode) bool {
	return code == websocket.StatusNormalClosure || code == websocket.StatusGoingAway || code == websocket.StatusNoStatusRcvd
}

func classify(err error) error {
	code := websocket.CloseStatus(err)
	if code < 0 {
		return err
	}
	e := driver.Fail(driver.Transient, err, fmt.Sprint("ws:close_", int(code)))
	if isNormal(code) {
		e.Tags = append(e.Tags, "connect")
	}
	return e
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	body, err := d.settings.Body.Body(m)
	if err != nil {
		return nil, driver.TemplateError("body", err)
	}
	if d.settings.Frame != "binary" && !utf8.Valid(body) { // the peer would hang up on it, after we had called it delivered
		return nil, driver.Fail(driver.Permanent, errors.New("the body is not UTF-8; set frame: binary"), "ws:invalid_utf8")
	}
	for {
		l, err := d.connect(ctx)
		if err != nil {
			return nil, err
		}
		switch err = l.Write(ctx, m.IdempotencyKey(), body); {
		case err == nil || ctx.Err() != nil:
			return nil, err
		case errors.Is(err, connection.ErrGone):
			continue
		}
		d.outlet.Drop(l)
		<-l.Ended()
		if websocket.CloseStatus(l.Err()) >= 0 {
			err = classify(l.Err())
		}
		return nil, err
	}
}

func (d *destination) Check(ctx context.Context, _ string) error {
	_, err := d.connect(ctx)
	return err
}

func (d *destination) Close() error {
	d.outlet.Close()
	return nil
}
