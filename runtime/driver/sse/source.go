// Package sse reads and serves server-sent events.
//
// A single event has no ack either way, but a stream that is posted gets 200 only
// once all its events are safe. A source stops reading while the relay is full.
// A destination has delivered whether or not any client is there.
package sse

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"mime"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/web"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	contentType = "text/event-stream"
	// idleLimit is how long a stream may be silent. Its peer or a proxy may have gone without closing it.
	idleLimit = 5 * time.Minute
)

func isStream(header string) bool {
	mediaType, _, _ := mime.ParseMediaType(header) // empty if it is malformed
	return mediaType == contentType
}

// Listen returns a source that reads the streams that are posted to it.
func Listen(s settings.WebListen, options ...auth.Option) driver.Source {
	l := &web.Listener{Settings: s, Options: options}
	l.Serve = func(ctx context.Context, w http.ResponseWriter, r *http.Request, caller auth.Request) {
		if code := receive(ctx, l, w, r, caller); code != http.StatusOK {
			if code == http.StatusServiceUnavailable {
				w.Header().Set("Retry-After", "5")
			}
			httpport.Refuse(w, code)
		}
	}
	return l
}

func receive(ctx context.Context, l *web.Listener, w http.ResponseWriter, r *http.Request, caller auth.Request) (code int) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return http.StatusMethodNotAllowed
	}
	if declared := r.Header.Get("Content-Type"); declared != "" && !isStream(declared) {
		return http.StatusUnsupportedMediaType
	}
	body := &postedBody{ctx, r.Body, http.NewResponseController(w)}
	defer context.AfterFunc(ctx, func() { _ = body.conn.SetReadDeadline(time.Now()) })() // it fails only once closed
	header := caller.Header.Without("Content-Type").Without("Content-Length")
	p := parser{in: bufio.NewReader(body), limit: l.Intake.MaxBodyBytes(settings.BodyLimit), ctx: ctx}
	p.claim.Space = driver.SpaceInBuffer(l.Host, l.Intake)
	events := newTally()
	err := p.each(r.URL.Path, func(m *message.Message) {
		m.Header = header
		auth.SetClaims(m, caller.Claims)
		m.SetAttribute("remote_addr", value.String(r.RemoteAddr))
		events.submit(l.Host, l.Intake, m)
	}, func() bool { return false })
	switch {
	case errors.Is(err, io.EOF):
		httpport.ConnOf(r).Busy()
		if events.awaitSafe(l.Host.Work) {
			return http.StatusOK
		}
		return http.StatusServiceUnavailable
	case errors.Is(err, errTooLarge):
		l.Intake.Reject("too_large", false, err)
		return http.StatusRequestEntityTooLarge
	case ctx.Err() != nil:
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}

type postedBody struct {
	ctx  context.Context
	body io.Reader
	conn *http.ResponseController
}

func (b *postedBody) Read(p []byte) (int, error) {
	if err := cmp.Or(b.conn.SetReadDeadline(time.Now().Add(idleLimit)), b.ctx.Err()); err != nil {
		return 0, err
	}
	return b.body.Read(p)
}

// Subscribe returns a source that follows a stream, and resumes it with Last-Event-ID.
func Subscribe(s settings.SSESubscribe) driver.Source {
	return subscribe.New(&consumer{settings: s.WebClient}, s.Reconnect, append([]string{s.URL}, s.FailoverURLs...)...)
}

type consumer struct {
	settings settings.WebClient
	client   *web.Client
	log      *slog.Logger
	lastID   *string // it outlives a reload
}

type lastIDKey struct{ source string }

func (c *consumer) Open(h *driver.Host) (err error) {
	c.log, c.lastID = h.Log, host.Shared(h.Relay, lastIDKey{h.Name}, func() *string { return new(string) })
	c.client, err = web.NewClient(c.settings)
	return err
}

func (c *consumer) get(ctx context.Context, url string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, mapping.WithoutURL(err)
	}
	req.Host = c.client.Host
	req.Header = http.Header{"Accept": {contentType}, "Cache-Control": {"no-cache"}}
	maps.Copy(req.Header, c.client.Header)
	if *c.lastID != "" && !strings.ContainsFunc(*c.lastID, unicode.IsControl) {
		req.Header.Set("Last-Event-Id", *c.lastID)
	}
	resp, err := c.client.Do(req)
	switch {
	case err != nil:
		return nil, mapping.WithoutURL(err)
	case resp.StatusCode/100 != 2:
		err = driver.StatusError(resp.StatusCode)
	case !isStream(resp.Header.Get("Content-Type")):
		err = fmt.Errorf("the answer has the type %.64q, not %s", resp.Header.Get("Content-Type"), contentType)
	default:
		return resp.Body, nil
	}
	resp.Body.Close()
	return nil, err
}

func (c *consumer) Probe(ctx context.Context, url string) error {
	body, err := c.get(ctx, url)
	if err != nil {
		return err
	}
	return body.Close()
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	request, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	body, err := c.get(request, s.URL)
	if err != nil {
		return err
	}
	defer body.Close()
	s.Connected()
	watched := watchedBody{body, func() { abort(errSilent) }}
	p, shown := parser{in: bufio.NewReader(watched), limit: s.Limit(), id: *c.lastID}, value.String(mapping.Shown(s.URL))
	err = p.each(web.Path(s.URL), func(m *message.Message) {
		m.SetAttribute("url", shown)
		_ = s.Submit(ctx, m, nil) // reading ends with ctx too
	}, func() bool {
		s.Intake.Reject("too_large", false, errTooLarge)
		c.log.Warn("event skipped", "id", p.id, "error", errTooLarge, "help", "raise max_body_bytes")
		return true
	})
	*c.lastID, s.Backoff = p.id, cmp.Or(p.retry, s.Backoff)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

var errSilent = fmt.Errorf("the stream has been silent for %v", idleLimit)

// A watchedBody calls onSilence if a read takes idleLimit. Time between reads, as when the relay is full, does not count.
type watchedBody struct {
	body      io.Reader
	onSilence func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(idleLimit, b.onSilence).Stop()
	return b.body.Read(p)
}
