package catalog

import (
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const redisLibrary = "github.com/redis/go-redis/v9"

var (
	redisSources = Table{
		{
			Type: "redis", Mode: "subscribe", Settings: keys[settings.RedisInput](),
			Package: "redis", Constructor: "Source", Library: redisLibrary,
			Check:   checks((*Checker).redisInput),
			Ordered: true, Acks: typed(redisAcks), Prefetches: true, Retention: "the length to which the stream is trimmed",
		},
	}
	redisDestinations = Table{
		{
			Type: "redis", Settings: keys[settings.RedisOutput](),
			Package: "redis", Constructor: "Destination", Library: redisLibrary,
			Check:       checks((*Checker).redisOutput),
			Unconfirmed: typedWithSpec(redisUnconfirmed),
		},
	}
	redisStores = Table{
		{
			Type: "redis", Settings: keys[settings.Redis](),
			Package: "redis", Constructor: "Opener",
			Check: checks((*Checker).redisStore),
		},
	}
)

func redisAcks(k *settings.RedisInput) bool { return k.Channel == "" }

func redisUnconfirmed(_ *spec.Spec, k *settings.RedisOutput) string {
	if k.Channel.IsSet() {
		return noAck
	}
	return ""
}

func (c *Checker) redisInput(s *settings.RedisInput) {
	c.foreignWildcards(&s.Stream, "", "add a source for each stream", "*")
	if source := c.sourceOf(s); source.Ack == "accepted" && c.Has(&s.Channel) {
		c.Refuse("cannot be accepted on a channel, which acks nothing", &source.Ack)
	}
	c.tlsClient(s.TLS)
	c.oneOfTwo(s, &s.Stream, &s.Channel, `"stream" or "channel"`)
	switch stream := c.Has(&s.Stream); {
	case !stream && c.Has(&s.Channel):
		c.Refuse("is for a stream, not a channel", &s.Group, &s.Consumer, &s.Start, &s.Prefetch, &s.AckWait)
	case stream && !c.Has(&s.Channel) && !c.Has(&s.Group) && !c.Of(s).Misspelt:
		c.Refuse("needs group", &s.Stream)
	case c.Known(&s.AckWait) && s.AckWait < 100*time.Millisecond:
		c.Errorf(&s.AckWait, "ack_wait must be at least 100ms")
	}
}

func (c *Checker) redisOutput(s *settings.RedisOutput) {
	c.tlsClient(s.TLS)
	c.oneOfTwo(s, &s.Stream, &s.Channel, `"stream" or "channel"`)
	if c.Has(&s.Channel) && !c.Has(&s.Stream) {
		c.Refuse("is for a stream, not a channel", &s.MaxLen, &s.Headers)
	}
}

func (c *Checker) redisStore(r *settings.Redis) {
	var servers []any
	for _, field := range []any{&r.Addr, &r.Sentinel, &r.Cluster} {
		if o := c.Of(field); o != nil && (field != any(&r.Addr) || o.Text != "" || o.Invalid) {
			servers = append(servers, field)
		}
	}
	if len(servers) > 1 {
		c.Refuse("cannot be set beside "+c.Of(servers[0]).Key.Name, servers[1])
	} else if servers == nil && !c.Of(r).Misspelt {
		c.Errorf(r, `a redis store needs "addr", "sentinel" or "cluster"`)
	}
	if r.Cluster != nil && r.DB != 0 {
		c.Refuse("must be 0 on a cluster", &r.DB)
	}
	if o := c.Of(&r.KeyPrefix); o != nil && strings.ContainsAny(o.WithoutReferences(), "{}") {
		o.Errorf(c.Diags, "key_prefix must not hold braces, which Redis Cluster reads as a hash tag")
	}
	c.Ignored("on a store", &r.Retry.RetryOn, &r.Retry.NeverOn, &r.Retry.RespectRetryAfter)
	c.tlsClient(r.TLS)
}
