package httpfast

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient/nethttp"
)

// maxBody is the largest body that is written before anything is read.
const maxBody = 64 << 10

// A transport keeps connections to one origin. fasthttp's own client would not
// do: it cannot be cancelled, and does not watch its idle connections.
type transport struct {
	httpclient.Transport // for all other requests
	origin               *url.URL
	target               string
	dialer               *dialer
	needsHTTP2           atomic.Bool // the origin has refused HTTP/1.1

	mu       sync.Mutex
	idle     []*conn // the most recently used is last
	unneeded int     // how many have stayed idle since the last sweep
	sweeper  *time.Timer
	closed   bool
}

func newTransport(n httpclient.Network) httpclient.Transport {
	general, u := nethttp.Engine(n), n.Origin
	if u == nil || n.Guard != nil || !plainHost(u.Host) {
		return general
	}
	if proxy, err := http.ProxyFromEnvironment(&http.Request{URL: u}); proxy != nil || err != nil {
		return general
	}
	return &transport{Transport: general, origin: u, target: u.RequestURI(), dialer: newDialer(u, n.TLS)}
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// plainHost reports whether host goes on the wire as it is.
func plainHost(host string) bool {
	return !strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || r > '~' || r == '%' || r == '/' })
}

func (t *transport) Exchange(ctx context.Context, r *httpclient.Request) (*driver.Reply, error) {
	host := cmp.Or(r.Header.Get("Host"), r.URL.Host)
	elsewhere := r.URL.Scheme != t.origin.Scheme || r.URL.Host != t.origin.Host
	if elsewhere || len(r.Body) > maxBody || !plainHost(host) || t.needsHTTP2.Load() {
		return t.Transport.Exchange(ctx, r)
	}
	reply, err := t.exchange(ctx, r, host)
	if errors.Is(err, errNeedsHTTP2) || err == nil && t.origin.Scheme == "https" && refusesVersion(reply.Status) {
		t.needsHTTP2.Store(true)
		return t.Transport.Exchange(ctx, r)
	}
	return reply, err
}

// refusesVersion reports whether a status turns a request away for its version of
// HTTP. AWS's load balancer answers 464 for a target that speaks only HTTP/2.
func refusesVersion(status int) bool {
	return status == http.StatusUpgradeRequired || status == http.StatusHTTPVersionNotSupported || status == 464
}

func (t *transport) exchange(ctx context.Context, r *httpclient.Request, host string) (*driver.Reply, error) {
	target := t.target
	if r.URL != t.origin {
		target = r.URL.RequestURI()
	}
	text := buffers.Get().(*[]byte)
	defer buffers.Put(text)
	var err error
	if *text, err = appendRequest((*text)[:0], r, host, target); err != nil {
		return nil, err
	}
	for c := t.take(); c != nil; c = t.take() {
		reply, err := t.exchangeOn(c, question{r, ctx}, *text)
		if errors.Is(err, errUnsent) {
			continue
		}
		// The receiver may have closed the connection just as the request set out.
		if !errors.Is(err, errUnanswered) || !repeatable(r) {
			return reply, err
		}
		break
	}
	c, err := t.dialer.dial(ctx)
	if err != nil {
		return nil, err
	}
	return t.exchangeOn(c, question{r, ctx}, *text)
}

// repeatable is the rule of net/http.
func repeatable(r *httpclient.Request) bool {
	return r.OnlyReads() || r.Header.Get("Idempotency-Key") != "" || r.Header.Get("X-Idempotency-Key") != ""
}

func (t *transport) exchangeOn(c *conn, q question, text []byte) (*driver.Reply, error) {
	a := c.ask(q, text)
	if a.reusable {
		t.put(c)
	} else if a.err != nil && !a.succeeded() && q.ctx.Err() != nil {
		if driver.TimedOut(q.ctx) { // what silenced one connection may have silenced them all
			t.closeIdle()
		}
		return nil, context.Cause(q.ctx)
	}
	return a.reply, a.err
}

func (t *transport) closeIdle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(len(t.idle))
}

func (t *transport) take() *conn {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := len(t.idle) - 1
	if n < 0 {
		return nil
	}
	c := t.idle[n]
	t.idle, t.unneeded = t.idle[:n], min(t.unneeded, n)
	return c
}

func (t *transport) put(c *conn) {
	old := time.Since(c.opened) > httpclient.MaxConnectionAge
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || old {
		c.retire()
		return
	}
	t.idle = append(t.idle, c)
	if t.sweeper == nil {
		t.sweeper = time.AfterFunc(httpclient.IdleTimeout/2, t.sweep)
	}
}

func (t *transport) sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(t.unneeded)
	if len(t.idle) > 0 {
		t.sweeper.Reset(httpclient.IdleTimeout / 2)
	} else {
		t.sweeper = nil
	}
}

// drop closes the n connections that have been idle longest.
func (t *transport) drop(n int) {
	for _, c := range t.idle[:n] {
		c.retire()
	}
	t.idle = slices.Delete(t.idle, 0, n)
	t.unneeded = len(t.idle)
}

func (t *transport) Close() {
	t.Transport.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.drop(len(t.idle))
}
