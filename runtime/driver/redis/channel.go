package redis

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// quiet is how long a subscription may be silent before it is pinged.
const quiet = 30 * time.Second

type channelConsumer struct {
	dialer
	keys settings.RedisInput
}

func (c *channelConsumer) Open(h *driver.Host) error { return c.open(h, c.keys.FailoverURLs...) }

func (c *channelConsumer) Consume(ctx context.Context, s *subscribe.Session) error {
	client, err := c.client(s.URL)
	if err != nil {
		return err
	}
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })() // nothing else ends a read
	sub := client.Subscribe(ctx)
	defer sub.Close()
	join := sub.Subscribe
	if strings.ContainsAny(c.keys.Channel, "*?[") {
		join = sub.PSubscribe
	}
	err = join(ctx, c.keys.Channel)
	for wait := patience; err == nil; {
		var reply any
		if reply, err = sub.ReceiveTimeout(ctx, wait); wait == quiet && errors.Is(err, os.ErrDeadlineExceeded) {
			wait, err = patience, sub.Ping(ctx)
			continue
		}
		switch wait = quiet; reply := reply.(type) {
		case *goredis.Subscription:
			s.Connected()
		case *goredis.Message:
			err = s.Submit(ctx, published(reply), nil)
		}
	}
	return cmp.Or(ctx.Err(), err)
}

func published(m *goredis.Message) *message.Message {
	attributes := []value.Member{mapping.Text("redis.channel", m.Channel)}
	if m.Pattern != "" {
		attributes = append(attributes, mapping.Text("redis.pattern", m.Pattern))
	}
	received := mapping.Incoming([]byte(m.Payload), m.Channel, nil, m.Channel, attributes...)
	received.Sent = new(message.Sent)
	return received
}
