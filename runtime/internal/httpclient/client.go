// Package httpclient is what the parts of a relay that make HTTP requests share.
//
// It decides which redirects are followed and what an answer means, apart from
// the library that moves the bytes. Its errors never quote a URL's path, query
// or password.
package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const maxDetail = 512

// MaxConnectionAge is the age past which a connection is closed once its request
// has been answered. The next one looks the name up again, and so follows a host that moves.
const MaxConnectionAge = 5 * time.Minute

// ErrTooLarge says that a successful answer was over the request's limit.
var ErrTooLarge = errors.New("the answer is over the limit")

// ErrNoReply says that a message was delivered, and the body of the reply did not arrive whole.
var ErrNoReply = errors.New("the reply did not arrive whole")

// A Transport moves the bytes. It is safe for concurrent use.
type Transport interface {
	// Exchange follows no redirect. It returns a success only if all of r was written,
	// and does not fail for a body that r does not want. Of one that r wants, it
	// reads no more than the limit and one byte, after inflating it. A success
	// that r does not want may lack all headers but [driver.RerouteHeader].
	// Nothing uses r once Exchange has returned.
	Exchange(ctx context.Context, r *Request) (*driver.Reply, error)
	// Connect opens a connection on the way to u, and closes it.
	Connect(ctx context.Context, u *url.URL) error
	Close()
}

// A Network says how connections are made.
type Network struct {
	TLS *tls.Config
	// Origin, if set, is the URL that nearly all requests are for.
	Origin *url.URL
	// Guard, if set, makes every connection, and no proxy is used.
	Guard func(ctx context.Context, network, address string) (net.Conn, error)
}

// IdleTimeout is how long an unused connection is kept, at most.
const IdleTimeout = 90 * time.Second

// HandshakeTimeout bounds a TLS handshake.
const HandshakeTimeout = 10 * time.Second

// Resuming returns a copy of config, which may be nil, whose connections resume
// each other's sessions. A reload makes a new one, and so verifies the receiver again.
func Resuming(config *tls.Config) *tls.Config {
	resuming := cmp.Or(config, new(tls.Config)).Clone()
	resuming.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	return resuming
}

// Dial makes a connection that needs no guard.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
}

// An Engine makes transports. It connects to nothing.
type Engine func(Network) Transport

// A Sender returns the last answer to r, whatever its status. It may edit r.
type Sender func(ctx context.Context, r *Request) (*driver.Reply, error)

// An Option adds an optional part to a client that is being opened.
type Option func(*Setup) error

// A Setup is what a client is made of.
type Setup struct {
	Network
	Engine  Engine
	Secrets *secret.Masker
	// Work bounds what outlives a request.
	Work context.Context
	// Layers see each request in this order, before any redirect.
	Layers []func(next Sender) Sender
	// Closers run when the client closes.
	Closers []func()
}

// A Client sends requests to one URL, or to those of one template. It is safe for concurrent use.
type Client struct {
	Transport
	send    Sender
	closers []func()

	method  string
	target  settings.Template
	url     *url.URL // nil if it depends on the message
	headers settings.Map[settings.Template]

	fetches bool
	secrets *secret.Masker
}

// Keys are those of the spec that every request is made from.
type Keys struct {
	Method  string
	URL     settings.Template
	Headers settings.Map[settings.Template]
	// Fetches says that requests are made for their answers, and deliver nothing.
	Fetches bool
}

// Open reads the files that options name, and connects to nothing.
func Open(h *driver.Host, engine Engine, keys Keys, options []Option) (_ *Client, err error) {
	setup := Setup{Engine: engine, Secrets: h.Masker, Work: h.Work}
	for _, option := range options {
		if err := option(&setup); err != nil {
			return nil, err
		}
	}
	c := &Client{
		method: strings.ToUpper(keys.Method), target: keys.URL, headers: slices.Clone(keys.Headers),
		fetches: keys.Fetches, secrets: h.Masker,
	}
	for i, header := range c.headers {
		c.headers[i].Name = message.CanonicalName(header.Name)
	}
	if keys.URL.Func == nil {
		if c.url, err = ParseURL(keys.URL.Text, c.secrets); err != nil {
			return nil, err
		}
	} else if setup.Guard == nil {
		return nil, errors.New("a url that depends on the message needs the egress guard")
	}
	setup.Origin = c.url
	c.Transport, c.send = setup.Engine(setup.Network), c.Follow
	for _, layer := range slices.Backward(setup.Layers) {
		c.send = layer(c.send)
	}
	c.closers = setup.Closers
	return c, nil
}

// URL returns where all requests go, or nil if that depends on the message.
func (c *Client) URL() *url.URL { return c.url }

// Close closes the connections that are idle.
func (c *Client) Close() {
	c.Transport.Close()
	for _, closeOne := range c.closers {
		closeOne()
	}
}

// Do sends r, which it may edit. An answer outside 2xx, or over r's limit, comes with an error.
func (c *Client) Do(ctx context.Context, r *Request) (*driver.Reply, error) {
	switch reply, err := c.send(ctx, r); {
	case err != nil:
		return nil, err
	case reply.Status/100 != 2:
		return reply, c.statusError(r, reply)
	case r.Limit > 0 && len(reply.Body) > r.Limit:
		return reply, driver.Fail(driver.Permanent, fmt.Errorf("%w of %d bytes", ErrTooLarge, r.Limit))
	default:
		return reply, nil
	}
}

func (c *Client) holdsSecret(text string) bool { return c.secrets.Mask(text) != text }

func (c *Client) statusError(r *Request, reply *driver.Reply) error {
	err := driver.StatusError(reply.Status)
	if reply.Status == 407 || reply.Status == 404 && c.url != nil { // every message would get the same
		err.Refusal = true
	}
	err.RetryAfter = backoff.RetryAfter(reply.Header.Get("Retry-After"))
	err.Reroute = strings.Clone(reply.Header.Get(driver.RerouteHeader))
	// Part of a body is never quoted: the cut could fall inside a secret and defeat masking.
	if len(reply.Body) == 0 || len(reply.Body) > maxDetail || !utf8.Valid(reply.Body) {
		return err
	}
	var pieces secret.Masker
	if c.holdsSecret(r.Target) {
		hideURL(&pieces, r.URL)
	}
	if _, credential, ok := strings.Cut(r.Header.Get("Authorization"), " "); ok {
		pieces.Add("authorization", credential)
	}
	err.Detail = pieces.Mask(c.secrets.Mask(strings.TrimSpace(string(reply.Body))))
	return err
}
