// Package redis connects a relay to Redis streams and channels.
//
// An entry of a stream stays pending in its group until it is final, so a crash
// may repeat messages but does not lose them. A channel keeps nothing.
package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// patience bounds a source's wait for an answer.
const patience = 10 * time.Second

// silence keeps go-redis from writing to stderr. Whatever matters of that comes back as an error.
var silence = sync.OnceFunc(logging.Disable)

// A dialer makes the clients of one source or destination.
type dialer struct {
	keys settings.RedisClient
	tls  *tls.Config
	name string
}

func (d *dialer) open(h *driver.Host, failover ...string) (err error) {
	silence()
	d.name = mapping.ClientName(h)
	if d.tls, err = tlsconf.Client(d.keys.TLS); err != nil {
		return err
	}
	for _, address := range append([]string{d.keys.URL}, failover...) {
		if _, err := d.options(address); err != nil {
			return err
		}
	}
	return nil
}

func (d *dialer) options(address string) (*goredis.Options, error) {
	o, err := goredis.ParseURL(address)
	if err != nil || o.Network != "tcp" || strings.HasSuffix(address, "://") { // err would quote the password
		return nil, errors.New("url is not of the form redis://user:password@host:port/db, with special characters percent-encoded")
	}
	o.Username, o.Password = cmp.Or(d.keys.Username, o.Username), cmp.Or(d.keys.Password, o.Password)
	if d.tls != nil {
		o.TLSConfig = d.tls.Clone()
	}
	o.Protocol, o.DisableIdentity = 2, true
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	o.MaxRetries, o.DialerRetries, o.PipelinePoolSize = -1, 1, -1 // the relay retries
	o.ContextTimeoutEnabled, o.ReadTimeout, o.PoolSize = true, cmp.Or(o.ReadTimeout, time.Minute), cmp.Or(o.PoolSize, 64)
	o.OnConnect = func(ctx context.Context, conn *goredis.Conn) error {
		// A user may not be allowed a name. But a missing password is reported here,
		// since Redis answers a long command from a stranger with a protocol error.
		if err := conn.ClientSetName(ctx, d.name).Err(); goredis.HasErrorPrefix(err, "NOAUTH") {
			return err
		}
		return nil
	}
	return o, nil
}

// client dials nothing yet.
func (d *dialer) client(address string) (*goredis.Client, error) {
	o, err := d.options(address)
	if err != nil {
		return nil, err
	}
	return goredis.NewClient(o), nil
}

// Probe implements [subscribe.Prober].
func (d *dialer) Probe(ctx context.Context, address string) error {
	client, err := d.client(address)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Ping(ctx).Err()
}

// Source returns a source that reads a stream or a channel.
func Source(s settings.RedisInput) driver.Source {
	s = s.WithDefaults()
	var c subscribe.Consumer = &streamConsumer{dialer: dialer{keys: s.RedisClient}, keys: s}
	if s.Channel != "" {
		c = &channelConsumer{dialer: dialer{keys: s.RedisClient}, keys: s}
	}
	return subscribe.New(c, s.Reconnect, append([]string{s.URL}, s.FailoverURLs...)...)
}
