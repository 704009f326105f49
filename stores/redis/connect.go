package redis

import (
	"context"
	"errors"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A server is a single Redis, or a cluster as a whole.
type server interface {
	Process(context.Context, goredis.Cmder) error
	Pipeline() goredis.Pipeliner
	Close() error
}

const poolSize = 64

// silence keeps go-redis from writing to stderr. Whatever matters of that comes back as an error.
var silence = sync.OnceFunc(logging.Disable)

// connect returns the server of s. It dials nothing yet.
func connect(s settings.Redis, timeout time.Duration) (server, error) {
	tlsConfig, err := tlsconf.Client(s.TLS)
	if err != nil {
		return nil, err
	}
	silence()
	// Requests are bounded by their contexts. This bounds the work that goes on behind
	// them, so that a handshake slower than a request still serves the next one.
	patience := max(timeout, time.Second)
	o := goredis.UniversalOptions{
		Addrs: []string{s.Addr}, DB: s.DB, TLSConfig: tlsConfig,
		Username: s.Username, Password: s.Password, AuthEmptyPassword: true,
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},

		MaxRetries: -1, DialerRetries: 1,
		ContextTimeoutEnabled: true, ReadTimeout: patience, DialTimeout: 3 * patience,
		PoolSize: poolSize, PipelinePoolSize: -1, ReadBufferSize: 16 << 10, WriteBufferSize: 8 << 10,
	}
	switch {
	case s.Sentinel != nil && len(s.Sentinel.Addrs) > 0:
		o.Addrs = s.Sentinel.Addrs
		o.MasterName = s.Sentinel.MasterName
		o.SentinelPassword = s.Sentinel.Password
		return goredis.NewFailoverClient(o.Failover()), nil
	case s.Cluster != nil && len(s.Cluster.Addrs) > 0:
		if s.DB != 0 {
			return nil, errors.New("db must be 0 on a cluster")
		}
		o.Addrs = s.Cluster.Addrs
		cluster := o.Cluster()
		cluster.DisableRoutingPolicies = true
		return goredis.NewClusterClient(cluster), nil
	case s.Addr != "":
		return goredis.NewClient(o.Simple()), nil
	}
	return nil, errors.New("a redis store needs addr, sentinel.addrs or cluster.addrs")
}
