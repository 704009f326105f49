package ws

import (
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/coder/websocket"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/lazy"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/web"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// New returns a destination with one connection, which it dials when it is needed.
func New(s settings.WS) driver.Destination { return &destination{settings: s} }

type destination struct {
	settings settings.WS
	link     lazy.Conn[*link]
}

// A link throws away what it reads, which is how its end is noticed.
type link struct {
	*websocket.Conn
	ended chan struct{}
	err   error // why it did
}

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Open(*driver.Host) error {
	client, err := web.NewClient(d.settings.WebClient)
	d.link.Hang = func(l *link) { _ = l.Close(websocket.StatusNormalClosure, "") } // it may be broken
	d.link.Dial = func(ctx context.Context) (*link, error) {
		conn, err := dial(ctx, client, d.settings.URL)
		if err != nil {
			return nil, err
		}
		l := &link{Conn: conn, ended: make(chan struct{})}
		go l.discard()
		return l, nil
	}
	return err
}

func (l *link) discard() {
	defer close(l.ended)
	l.SetReadLimit(-1)
	for l.err == nil {
		var r io.Reader
		if _, r, l.err = l.Reader(context.Background()); l.err == nil {
			_, l.err = io.Copy(io.Discard, r)
		}
	}
}

// connect replaces a connection that ended in the normal way. Any other end is an error, once.
func (d *destination) connect(ctx context.Context) (*link, error) {
	for again := true; ; again = false {
		l, err := d.link.Get(ctx)
		if err != nil {
			return nil, err
		}
		select {
		case <-l.ended:
		default:
			return l, nil
		}
		if d.link.Drop(l); !again || !isNormal(websocket.CloseStatus(l.err)) {
			return nil, classify(l.err)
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
	kind := websocket.MessageText
	if d.settings.Frame == "binary" {
		kind = websocket.MessageBinary
	} else if !utf8.Valid(body) { // the peer would hang up on it, after we had called it delivered
		return nil, driver.Fail(driver.Permanent, errors.New("the body is not UTF-8; set frame: binary"), "ws:invalid_utf8")
	}
	l, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	if err = l.Write(ctx, kind, body); err == nil {
		return nil, nil
	}
	_ = l.CloseNow() // it may be closed already
	<-l.ended
	if d.link.Drop(l); websocket.CloseStatus(l.err) >= 0 {
		err = classify(l.err)
	}
	return nil, err
}

func (d *destination) Check(ctx context.Context, _ string) error {
	_, err := d.connect(ctx)
	return err
}

func (d *destination) Close() error {
	d.link.Close()
	return nil
}
