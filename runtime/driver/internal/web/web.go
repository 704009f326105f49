// Package web is what WebSockets and event streams share: both begin as an HTTP request.
package web

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/forward"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// patience is how long a server has to answer that request.
const patience = 30 * time.Second

// A Listener is the part of a source that serves a path.
type Listener struct {
	Settings settings.WebListen
	Options  []auth.Option
	// Serve takes a request that has passed the guard, until ctx ends. caller has the header and the claims of its messages.
	Serve func(ctx context.Context, w http.ResponseWriter, r *http.Request, caller auth.Request)

	// Host and Intake are set before the first call of Serve.
	Host   *driver.Host
	Intake driver.Intake

	streamPath  *httpport.StreamPath
	credentials *forward.CredentialFilter
	ctx         context.Context
	running     chan struct{}  // another part may start the port before this one runs
	streams     sync.WaitGroup // the port does not wait for a connection that has been taken over
}

// Listens implements [driver.Listener].
func (*Listener) Listens() {}

// Open implements [driver.Source].
func (l *Listener) Open(h *driver.Host) error {
	l.Host, l.running = h, make(chan struct{})
	g, err := auth.Open(h, l.Options...)
	if err == nil {
		l.streamPath, err = httpport.OpenStreamPath(h, l.Settings, g, l)
	}
	return err
}

// Reload implements [driver.Reloader].
func (l *Listener) Reload(next driver.Source) (func(), error) {
	g, err := auth.Open(l.Host, next.(*Listener).Options...)
	if err != nil {
		return nil, err
	}
	return l.streamPath.Renew(g)
}

// Run implements [driver.Source].
func (l *Listener) Run(ctx context.Context, in driver.Intake) error {
	l.ctx, l.Intake = ctx, in
	l.credentials = forward.NewCredentialFilter(l.Host, in.Settings())
	close(l.running)
	defer l.streams.Wait()
	return l.streamPath.Run(ctx)
}

func (l *Listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	<-l.running
	l.streams.Add(1)
	defer l.streams.Done()
	if caller, err := l.streamPath.Admit(w, r); err != nil {
		l.Intake.Reject("unauthorized", false, err)
	} else {
		httpport.ConnOf(r).Stream()
		caller.Header = l.credentials.Header(caller.Header)
		l.Serve(l.ctx, w, r, caller)
	}
}

// A Client makes the request.
type Client struct {
	*http.Client
	Header http.Header
	// Host, if set, replaces the URL's in the request.
	Host string
}

// NewClient returns one that keeps no connection once its stream has ended.
func NewClient(s settings.WebClient) (*Client, error) {
	config, err := tlsconf.Client(s.TLS)
	c := &Client{Header: http.Header{"User-Agent": {"hikyaku"}}, Client: &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true, DisableCompression: true,
		DialContext: (&net.Dialer{Timeout: patience}).DialContext, TLSHandshakeTimeout: patience, ResponseHeaderTimeout: patience,
	}}}
	c.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if next.URL.Host != via[0].URL.Host || next.URL.Scheme != via[0].URL.Scheme || len(via) >= 10 { // its headers may be credentials
			return http.ErrUseLastResponse
		}
		return nil
	}
	for _, h := range s.Headers {
		c.Header.Set(h.Name, h.Value)
	}
	c.Host = c.Header.Get("Host")
	c.Header.Del("Host")
	return c, err
}

// Path returns the path of a URL that has been checked.
func Path(text string) string {
	u, _ := url.Parse(text)
	return cmp.Or(u.Path, "/")
}
