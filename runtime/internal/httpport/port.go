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

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/connlimit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	// Patience is how long a client has to send its headers and the start of its body.
	Patience = 10 * time.Second
	// IdleTimeout outlasts load balancers, so that they close first.
	IdleTimeout = 11 * time.Minute
	// MaxHeaderBytes bounds a request's first line and headers. Under fasthttp, each connection takes that much memory.
	MaxHeaderBytes = 32 << 10
)

// A Port is a bound address, and the handlers of its paths.
type Port struct {
	Log      *slog.Logger
	relay    *host.Relay
	listener net.Listener
	fast     atomic.Bool                             // an engine is serving it
	paths    atomic.Pointer[map[string]http.Handler] // replaced, never changed
	tlsKeys  settings.TLS
	tls      atomic.Pointer[tls.Config] // nil in the clear
	serve    sync.Once
	err      error // of binding
	ended    error // of serving
}

type address string

// Open binds addr, unless another part has, and adds a handler for path. An
// exact path wins, and then the longest that ends in a slash. The guards of all
// parts must agree on TLS. Calls of Open must not be concurrent.
func Open(h *host.Host, addr, path string, g *auth.Guard, handler http.Handler) (*Port, error) {
	p := host.Shared(h.Relay, address(addr), func() *Port {
		p := &Port{Log: h.Logger, relay: h.Relay, tlsKeys: g.TLSKeys}
		p.paths.Store(&map[string]http.Handler{})
		p.tls.Store(g.TLS)
		p.listener, p.err = connlimit.Listen(h, addr)
		return p
	})
	if p.err != nil {
		return nil, p.err
	}
	if g.TLSKeys != p.tlsKeys {
		return nil, fmt.Errorf("%s is already served with other tls settings", addr)
	}
	if _, ok := handler.(answering); !ok && p.fast.Load() {
		return nil, fmt.Errorf("only a restart can add a stream to %s", addr)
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
func (p *Port) Renew(g *auth.Guard) (commit func(), err error) {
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
	server Server
	tls    *atomic.Pointer[tls.Config]
}

func (a acceptor) Accept() (net.Conn, error) {
	conn, err := a.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if adapter, ok := a.server.(Adapter); ok {
		conn = adapter.Adapt(conn)
	}
	if config := a.tls.Load(); config != nil {
		conn = tls.Server(conn, config)
	}
	return conn, nil
}

// NewServer returns a server that slow and idle clients cannot tie up.
func NewServer(log *slog.Logger, handler http.Handler) *http.Server {
	return &http.Server{
		Handler:        handler,
		ReadTimeout:    Patience,
		IdleTimeout:    IdleTimeout,
		MaxHeaderBytes: MaxHeaderBytes - 4096, // net/http adds that
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateActive:
				connlimit.Of(conn.LocalAddr()).Busy()
			case http.StateIdle:
				connlimit.Of(conn.LocalAddr()).Idle()
			}
		},
	}
}

// ConnOf returns the connection of a request.
func ConnOf(r *http.Request) *connlimit.Conn {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return connlimit.Of(local)
}

func (p *Port) handler(path string) http.Handler {
	for ; path != ""; path = path[:strings.LastIndexByte(path[:len(path)-1], '/')+1] {
		if handler := (*p.paths.Load())[path]; handler != nil {
			return handler
		}
	}
	return nil
}

func (p *Port) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if ConnOf(r).Crowded() {
		w.Header().Set("Connection", "close")
	}
	if handler := p.handler(r.URL.Path); handler != nil {
		handler.ServeHTTP(w, r)
	} else {
		http.NotFound(w, r)
	}
}

// Answerer returns the one for a path, or nil.
func (p *Port) Answerer(path string) Answerer {
	h, _ := p.handler(path).(answering)
	return h.Answerer
}

func (p *Port) newServer() Server {
	var engine Engine
	for _, handler := range *p.paths.Load() {
		h, _ := handler.(answering)
		if engine = h.engine; engine == nil {
			return NewServer(p.Log, p)
		}
	}
	p.fast.Store(true)
	return engine(p)
}

// Run serves until ctx ends and every open request has its answer. It may be
// called by each part that opened p.
func (p *Port) Run(ctx context.Context) error {
	p.serve.Do(func() {
		server, stopped := p.newServer(), make(chan struct{})
		context.AfterFunc(ctx, func() {
			p.shutDown(server)
			close(stopped)
		})
		if p.ended = server.Serve(acceptor{p.listener, server, &p.tls}); errors.Is(p.ended, http.ErrServerClosed) {
			<-stopped
			p.ended = nil
		}
	})
	return p.ended
}

func (p *Port) shutDown(server Server) {
	if server.Shutdown(p.relay.Work) == nil {
		return
	}
	// The deliveries have been cancelled, and their callers are being told.
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		server.Close()
	}
}
