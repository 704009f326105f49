// Package natsconn is what the nats and jetstream drivers share: a connection,
// and the mapping of messages. A connection does not mend itself, so nothing is
// buffered while a server is away.
package natsconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Dialer holds the options of one source or destination.
type Dialer struct{ options []nats.Option }

// NewDialer checks s and reads the files that it names.
func NewDialer(h *driver.Host, s *settings.NATS) (Dialer, error) {
	options := []nats.Option{
		nats.Name(mapping.ClientName(h)), nats.NoReconnect(), nats.SkipHostLookup(), nats.Timeout(5 * time.Second),
		nats.PingInterval(15 * time.Second), nats.FlusherTimeout(10 * time.Second), nats.ReconnectOnFlusherError(),
		nats.UserInfo(s.Username, s.Password), nats.Token(s.Token),
	}
	if s.CredsFile != "" {
		credentials, err := os.ReadFile(s.CredsFile)
		if err != nil {
			return Dialer{}, fmt.Errorf("creds_file: %w", err)
		}
		options = append(options, nats.UserCredentialBytes(credentials))
	}
	config, err := tlsconf.Client(s.TLS)
	if config != nil {
		options = append(options, nats.Secure(config))
	}
	return Dialer{options}, err
}

// A Conn is safe for concurrent use.
type Conn struct {
	*nats.Conn
	// Life ends, with the reason as its cause, when the connection closes or a subscription is refused.
	Life context.Context
	// End ends Life.
	End context.CancelCauseFunc

	mu      sync.Mutex
	watches map[string]*Watch // by subject
	handled error             // the last error that the client passed on
}

type netDialer struct{ ctx context.Context }

func (d netDialer) Dial(network, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: 5 * time.Second}).DialContext(d.ctx, network, address)
}

// Dial connects to any one of urls, which have commas between them.
func (d Dialer) Dial(ctx context.Context, urls string) (_ *Conn, err error) {
	c := &Conn{watches: map[string]*Watch{}}
	c.Life, c.End = context.WithCancelCause(context.Background())
	c.Conn, err = nats.Connect(urls, append(slices.Clip(d.options),
		nats.SetCustomDialer(netDialer{ctx}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.handle(err) }),
		nats.ClosedHandler(func(nc *nats.Conn) {
			c.End(fmt.Errorf("the connection closed: %w", cmp.Or(nc.LastError(), io.EOF)))
		}))...)
	if err != nil {
		c.End(err)
		if errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthExpired) || errors.Is(err, nats.ErrAuthRevoked) {
			return nil, driver.Refuse(err, "nats:authorization")
		}
		return nil, err
	}
	return c, nil
}

// Sync returns once the server has dealt with all that was sent, and any refusal has been passed on.
func (c *Conn) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour) // the client insists on a deadline
	defer cancel()
	if err := c.FlushWithContext(ctx); err != nil {
		return err
	}
	for !c.caughtUp() {
		if err := backoff.Sleep(ctx, time.Millisecond); err != nil {
			return err
		}
	}
	return context.Cause(c.Life)
}

// caughtUp reports whether the handler, which runs on a goroutine of its own, has seen the latest refusal.
func (c *Conn) caughtUp() bool {
	last := c.LastError()
	c.mu.Lock()
	defer c.mu.Unlock()
	return !errors.Is(last, nats.ErrPermissionViolation) || errors.Is(c.handled, last)
}
