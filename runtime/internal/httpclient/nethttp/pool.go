package nethttp

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/connlimit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
)

// maxGuardedIdle bounds idle connections where messages choose the hosts.
const maxGuardedIdle = 1024

// A Pool is an [http.RoundTripper] that gives each request a connection to
// itself, under HTTP/2 too. So no request waits for a stream behind others, and
// a connection on which one fails can be closed without harming the rest.
type Pool struct {
	network httpclient.Network
	maxIdle int

	mu   sync.Mutex
	idle []*line // the most recently used is last
}

// A line is a transport that serves one request at a time, and so keeps one connection.
type line struct {
	http.Transport
	scheme, host string
	opened       time.Time
	socket       atomic.Pointer[net.Conn] // the latest
}

// NewPool returns one with no connections.
func NewPool(n httpclient.Network) *Pool {
	n.TLS = httpclient.Resuming(n.TLS)
	p := &Pool{network: n, maxIdle: connlimit.Descriptors() / 4}
	if n.Guard != nil {
		p.maxIdle = min(p.maxIdle, maxGuardedIdle)
	}
	return p
}

func (p *Pool) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if p.network.Guard != nil {
		return p.network.Guard(ctx, network, address)
	}
	return httpclient.Dial(ctx, network, address)
}

func (p *Pool) newLine(scheme, host string) *line {
	l := &line{scheme: scheme, host: host, opened: time.Now(), Transport: http.Transport{
		TLSClientConfig:     p.network.TLS.Clone(),
		TLSHandshakeTimeout: httpclient.HandshakeTimeout,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true,
		IdleConnTimeout:     httpclient.IdleTimeout,
	}}
	if p.network.Guard == nil {
		l.Proxy = http.ProxyFromEnvironment
	}
	l.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := p.dial(ctx, network, address)
		if err == nil {
			l.socket.Store(&conn)
		}
		return conn, err
	}
	return l
}

func (l *line) close() {
	l.CloseIdleConnections()
	if socket := l.socket.Load(); socket != nil { // HTTP/2 may not count it as idle yet
		(*socket).Close()
	}
}

// RoundTrip implements [http.RoundTripper].
func (p *Pool) RoundTrip(req *http.Request) (*http.Response, error) {
	l := p.take(req.URL.Scheme, req.URL.Host)
	resp, err := l.RoundTrip(req)
	switch {
	case err != nil:
		l.close()
		if driver.TimedOut(req.Context()) { // what silenced one connection may have silenced them all
			p.closeIdle(func(other *line) bool { return other.host == l.host })
		}
	case resp.Body == http.NoBody:
		p.put(l)
	default:
		resp.Body = &body{ReadCloser: resp.Body, pool: p, line: l}
	}
	return resp, err
}

// A body gives its line back when it is closed.
type body struct {
	io.ReadCloser
	pool   *Pool
	line   *line
	closed atomic.Bool
}

func (b *body) Close() error {
	if b.closed.Swap(true) {
		return nil
	}
	defer b.pool.put(b.line)
	return b.ReadCloser.Close()
}

func (p *Pool) take(scheme, host string) *line {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, l := range slices.Backward(p.idle) {
		if l.host == host && l.scheme == scheme {
			p.idle = slices.Delete(p.idle, i, i+1)
			return l
		}
	}
	return p.newLine(scheme, host)
}

func (p *Pool) put(l *line) {
	if time.Since(l.opened) > httpclient.MaxConnectionAge {
		go l.close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, l); len(p.idle) > p.maxIdle {
		go p.idle[0].close() // TLS may wait to say goodbye
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}

// CloseIdleConnections closes the connections that no request is using.
func (p *Pool) CloseIdleConnections() { p.closeIdle(func(*line) bool { return true }) }

func (p *Pool) closeIdle(chosen func(*line) bool) {
	var closing []*line
	p.mu.Lock()
	p.idle = slices.DeleteFunc(p.idle, func(l *line) bool {
		if !chosen(l) {
			return false
		}
		closing = append(closing, l)
		return true
	})
	p.mu.Unlock()
	for _, l := range closing {
		l.close()
	}
}
