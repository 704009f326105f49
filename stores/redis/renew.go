package redis

import (
	"context"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

// warmUpPatience bounds a renewal's wait for the server.
const warmUpPatience = time.Second

// A connection is a server as reached with one set of credentials.
type connection struct {
	server    server
	cluster   *goredis.ClusterClient // the server, if it is one
	passwords []string
	// inUse is held for reading by each call, and for good once the connection is replaced.
	inUse sync.RWMutex
}

func newConnection(s settings.Redis, timeout time.Duration) (conn *connection, err error) {
	conn = &connection{passwords: []string{s.Password}}
	if s.Sentinel != nil {
		conn.passwords = append(conn.passwords, s.Sentinel.Password)
	}
	conn.server, err = connect(s, timeout)
	conn.cluster, _ = conn.server.(*goredis.ClusterClient)
	return conn, err
}

// acquire returns the current connection, which stays open until it is released.
func (c *client) acquire() *connection {
	for {
		if conn := c.current.Load(); conn.inUse.TryRLock() {
			return conn
		}
	}
}

func (conn *connection) release() { conn.inUse.RUnlock() }

// warmUp makes the first handshakes, which may take longer than a call is allowed.
// Whatever fails here fails the next call too, which reports it.
func (conn *connection) warmUp(key string) {
	ctx, cancel := context.WithTimeout(context.Background(), warmUpPatience)
	defer cancel()
	if conn.cluster == nil {
		_, _ = send(ctx, conn.server, []any{"get", key})
		return
	}
	_ = conn.cluster.ForEachMaster(ctx, func(ctx context.Context, master *goredis.Client) error {
		_, err := send(ctx, master, []any{"get", key})
		return err
	})
}

// Renew takes over the credentials and certificates of next, which is a Redis
// store that must not be used or closed afterwards. Calls under way finish with
// the old ones. It must not run beside Close.
func (s *store) Renew(next stores.Store) {
	donor := next.(*store)
	donor.stop()
	donor.watcher.Wait()
	if donor.names != s.names {
		s.log.Warn("only a restart can change key_prefix", "help", "restart the relay to use the new prefix")
	}
	conn := donor.current.Load()
	conn.warmUp(s.names.value("health"))
	old := s.current.Swap(conn)
	s.watcher.Go(func() {
		old.inUse.Lock()
		_ = old.server.Close() // nothing is under way on it
	})
}
