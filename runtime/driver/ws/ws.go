// Package ws carries a message in each WebSocket message.
//
// There is no ack either way. A source stops reading while the relay is full,
// and a destination has delivered once it has written.
package ws

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/web"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	pingEvery = 30 * time.Second
	pongWait  = 10 * time.Second
	// largeWait bounds the time for which a slow peer can keep room in the buffer.
	largeWait = 5 * time.Minute
)

// Listen returns a source that takes connections. It refuses a page of another site.
func Listen(s settings.WebListen, options ...auth.Option) driver.Source {
	l := &web.Listener{Settings: s, Options: options}
	l.Serve = func(ctx context.Context, w http.ResponseWriter, r *http.Request, caller auth.Request) {
		conn, err := websocket.Accept(strictWriter{w}, r, nil)
		if err != nil {
			l.Intake.Reject("invalid", false, err)
			return
		}
		header := slices.DeleteFunc(caller.Header, func(f message.Field) bool { return strings.HasPrefix(f.Name, "Sec-Websocket-Key") })
		_ = read(ctx, l.Host, conn, l.Intake, func(m *message.Message) { // a peer may leave in any way
			m.Subject, m.Header = r.URL.Path, header
			m.SetAttribute("remote_addr", value.String(r.RemoteAddr))
			auth.SetClaims(m, caller.Claims)
			subscribe.Keep(l.Host, l.Intake, m)
		})
	}
	return l
}

// Subscribe returns a source that connects to a server.
func Subscribe(s settings.WSSubscribe) driver.Source {
	return subscribe.New(&consumer{settings: s.WebClient, opening: s.OnConnect}, s.Reconnect, append([]string{s.URL}, s.FailoverURLs...)...)
}

type consumer struct {
	settings settings.WebClient
	opening  []string
	client   *web.Client
	host     *driver.Host
}

func (c *consumer) Open(h *driver.Host) (err error) {
	c.host = h
	c.client, err = web.NewClient(c.settings)
	return err
}

func (c *consumer) Probe(ctx context.Context, url string) error {
	conn, err := dial(ctx, c.client, url, nil)
	if err != nil {
		return err
	}
	return conn.Close(websocket.StatusNormalClosure, "")
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	conn, err := dial(ctx, c.client, s.URL, nil)
	if err != nil {
		return err
	}
	if err := c.greet(ctx, conn); err != nil {
		_ = conn.CloseNow() // it has failed already
		return err
	}
	s.Connected()
	path, shown := web.Path(s.URL), value.String(mapping.Shown(s.URL))
	return read(ctx, c.host, conn, s.Intake, func(m *message.Message) {
		m.Subject = path
		m.SetAttribute("url", shown)
		_ = s.Submit(ctx, m, nil) // reading ends with ctx too
	})
}

// greet sends the opening messages.
func (c *consumer) greet(ctx context.Context, conn *websocket.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pongWait)
	defer cancel()
	for _, text := range c.opening {
		if err := conn.Write(ctx, websocket.MessageText, []byte(text)); err != nil {
			return fmt.Errorf("on_connect: %w", err)
		}
	}
	return nil
}

// dial answers every ping, unless mayPong is set and says otherwise.
func dial(ctx context.Context, c *web.Client, url string, mayPong func(context.Context, []byte) bool) (*websocket.Conn, error) {
	client := &http.Client{Transport: strictTransport{c.Transport}, CheckRedirect: c.CheckRedirect}
	options := &websocket.DialOptions{HTTPClient: client, HTTPHeader: c.Header.Clone(), Host: c.Host, OnPingReceived: mayPong}
	options.Subprotocols = strings.FieldsFunc(c.Header.Get("Sec-Websocket-Protocol"), func(r rune) bool { return r == ',' || r == ' ' })
	options.HTTPHeader.Del("Sec-Websocket-Protocol")
	conn, resp, err := websocket.Dial(ctx, url, options) //nolint:bodyclose // the library does
	if err != nil && resp != nil && resp.StatusCode != http.StatusSwitchingProtocols {
		e := driver.StatusError(resp.StatusCode)
		e.Refusal = e.Class == driver.Permanent // the request holds nothing of any message
		return nil, e
	}
	return conn, mapping.WithoutURL(err)
}

// read passes on messages until the connection ends, which it makes happen when ctx does.
func read(ctx context.Context, h *driver.Host, conn *websocket.Conn, in driver.Intake, take func(*message.Message)) error {
	limit := in.MaxBodyBytes(settings.BodyLimit)
	conn.SetReadLimit(int64(limit))
	var turns atomic.Int64 // odd while a message waits for room, when no pong can be read
	ended, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		watch(ctx, conn, &turns, ended)
	}()
	defer func() {
		close(ended)
		<-watched
	}()
	claim := driver.Claim{Space: driver.SpaceInBuffer(h, in)}
	defer claim.Release()
	for {
		kind, r, err := conn.Reader(context.Background())
		var body []byte
		if err == nil {
			body, err = io.ReadAll(io.LimitReader(r, driver.SmallBody))
		}
		turns.Add(1)
		if err == nil && len(body) == driver.SmallBody {
			body, err = readRest(ctx, &claim, limit, io.MultiReader(bytes.NewReader(body), r), conn)
		}
		if errors.Is(err, websocket.ErrMessageTooBig) || errors.Is(err, driver.ErrTooLarge) {
			in.Reject("too_large", false, err)
		}
		if ctx.Err() != nil && err != nil {
			return nil
		} else if err != nil {
			return err
		}
		take(newMessage(kind, body))
		claim.Release()
		turns.Add(1)
	}
}

func readRest(ctx context.Context, claim *driver.Claim, limit int, r io.Reader, conn *websocket.Conn) ([]byte, error) {
	defer time.AfterFunc(largeWait, func() { _ = conn.CloseNow() }).Stop() // the read then fails
	body, err := claim.ReadAll(ctx, r, limit)
	if errors.Is(err, driver.ErrTooLarge) {
		_ = conn.Close(websocket.StatusMessageTooBig, "") // the peer need not answer
	}
	return body, err
}

func newMessage(kind websocket.MessageType, body []byte) *message.Message {
	m, frame := message.New(body), "text"
	m.Sniff(message.SniffText)
	if kind == websocket.MessageBinary {
		frame = "binary"
		m.SetContentType(message.TypeBinary)
	}
	m.Attributes = message.Attributes{mapping.Text("ws.frame", frame)}
	return m
}

// watch closes conn when ctx ends, when its reader has, or when its peer stops answering.
func watch(ctx context.Context, conn *websocket.Conn, turns *atomic.Int64, ended <-chan struct{}) {
	defer conn.CloseNow() //nolint:errcheck // it may be closed already
	for ticks := time.Tick(pingEvery); ; {
		select {
		case <-ended:
			return
		case <-ctx.Done():
			_ = conn.Close(websocket.StatusGoingAway, "") // the peer need not answer
			return
		case <-ticks:
		}
		before := turns.Load()
		limited, cancel := context.WithTimeout(ctx, pongWait)
		err := conn.Ping(limited)
		cancel()
		if err != nil && ctx.Err() == nil && before%2 == 0 && turns.Load() == before {
			return
		}
	}
}
