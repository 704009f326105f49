// Package httpport lets several parts of a relay serve HTTP on one address.
package httpport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/gate"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Patience is how long a client has to send its headers and the start of its body.
const Patience = 10 * time.Second

// A Port is a bound address, and the handlers of its paths.
type Port struct {
	relay    *host.Relay
	listener net.Listener
	server   *http.Server
	paths    atomic.Pointer[map[string]http.Handler] // replaced, never changed
	tlsKeys  settings.TLS
	tls      atomic.Pointer[tls.Config] // nil in the clear
	serve    sync.Once
	err      error // of binding
	ended    error // of serving
}

type address string

// Open binds addr, unless another part has, and adds a handler for path. An
// exact path wins, and then the longest that ends in a slash. The gates of all
// parts must agree on TLS. Calls of Open must not be concurrent.
func Open(h *host.Host, addr, path string, g *gate.Gate, handler http.Handler) (*Port, error) {
	p := host.Shared(h.Relay, address(addr), func() *Port {
		p := &Port{relay: h.Relay, tlsKeys: g.TLSKeys}
		p.paths.Store(&map[string]http.Handler{})
		p.tls.Store(g.TLS)
		p.server = NewServer(h.Logger, p)
		p.listener, p.err = net.Listen("tcp", addr)
		return p
	})
	if p.err != nil {
		return nil, p.err
	}
	if g.TLSKeys != p.tlsKeys {
		return nil, fmt.Errorf("%s is already served with other tls settings", addr)
	}
	paths := maps.Clone(*p.paths.Load())
	if paths[path] != nil {
		return nil, fmt.Errorf("path %s on %s is already served", path, addr)
	}
	paths[path] = handler
	p.paths.Store(&paths)
	h.Log.Info("listening", "address", p.listener.Addr().String(), "path", path)
	return p, nil
}

// Renew returns a function that gives new connections the certificates of g.
// Those that are open go on as they are.
func (p *Port) Renew(g *gate.Gate) (commit func(), err error) {
	if (g.TLS == nil) != (p.tls.Load() == nil) {
		return nil, errors.New("only a restart can turn tls on or off")
	}
	return func() { p.tls.Store(g.TLS) }, nil
}

// An acceptor secures each connection with the port's configuration of that
// moment. A session therefore cannot be resumed across a reload, which may
// have withdrawn its authority.
type acceptor struct {
	net.Listener
	tls *atomic.Pointer[tls.Config]
}

func (a acceptor) Accept() (net.Conn, error) {
	conn, err := a.Listener.Accept()
	if config := a.tls.Load(); err == nil && config != nil {
		conn = tls.Server(conn, config)
	}
	return conn, err
}

// NewServer returns a server that slow and idle clients cannot tie up.
func NewServer(log *slog.Logger, handler http.Handler) *http.Server {
	return &http.Server{
		Handler:        handler,
		ReadTimeout:    Patience,
		IdleTimeout:    11 * time.Minute, // outlasts load balancers, so that they close first
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
}

func (p *Port) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for path := r.URL.Path; path != ""; path = path[:strings.LastIndexByte(path[:len(path)-1], '/')+1] {
		if handler := (*p.paths.Load())[path]; handler != nil {
			handler.ServeHTTP(w, r)
			return
		}
	}
	http.NotFound(w, r)
}

// Run serves until ctx ends and every open request has its answer. It may be
// called by each part that opened p.
func (p *Port) Run(ctx context.Context) error {
	p.serve.Do(func() {
		stopped := make(chan struct{})
		context.AfterFunc(ctx, func() {
			p.shutDown()
			close(stopped)
		})
		if p.ended = p.server.Serve(acceptor{p.listener, &p.tls}); errors.Is(p.ended, http.ErrServerClosed) {
			<-stopped
			p.ended = nil
		}
	})
	return p.ended
}

func (p *Port) shutDown() {
	if p.server.Shutdown(p.relay.Work) == nil {
		return
	}
	// The deliveries have been cancelled, and their callers are being told.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	if p.server.Shutdown(ctx) != nil {
		p.server.Close()
	}
}
