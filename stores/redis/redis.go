// Package redis is a store on Redis: one server, a master that Sentinels look
// after, or a Cluster. Relays with one name and key prefix share all that is in it.
//
// Opening needs no live server. Each try of a request is bounded by the timeout,
// and a circuit breaker fails requests at once while the server is down. The
// keys and the record format are described in docs/reference/stores.md.
package redis

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

type store struct {
	*client
	names names
}

// Opener returns what opens a store of type redis.
func Opener(s settings.Redis) stores.Opener {
	return func(relay string, log *slog.Logger) (stores.Store, error) {
		prefix := s.WithDefaults().KeyPrefix + ":" + relay + ":"
		if strings.ContainsAny(prefix, "{}") {
			return nil, errors.New("key_prefix must not hold braces, which Redis Cluster reads as a hash tag")
		}
		c, err := newClient(s, log)
		if err != nil {
			return nil, err
		}
		st := &store{c, names(prefix)}
		c.watch(st.names.value("health"))
		return st, nil
	}
}
