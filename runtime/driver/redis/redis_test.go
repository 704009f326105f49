package redis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func admin(r *redistest.Redis) (*goredis.Client, settings.RedisClient) {
	node := r.Masters[0]
	return node.Admin, settings.RedisClient{URL: "redis://" + node.Addr, Password: node.Admin.Options().Password, TLS: r.Settings.TLS}
}

func start(t *testing.T, s settings.RedisInput) *drivertest.Intake {
	source, in := Source(s), drivertest.NewIntake()
	drivertest.Start(t, source, in)
	drivertest.AwaitHealth(t, source, "<nil>")
	return in
}

func TestSuite(t *testing.T) {
	for name, server := range map[string]func(testing.TB) *redistest.Redis{"stream": redistest.Standalone, "stream over TLS": redistest.TLS, "channel": redistest.Standalone} {
		t.Run(name, func(t *testing.T) {
			drivertest.Run(t, func(t *testing.T) drivertest.Pair {
				r, stream := server(t), name != "channel"
				_, c := admin(r)
				from := settings.RedisInput{RedisClient: c, Reconnect: settings.Reconnect{Backoff: 10 * time.Millisecond, MaxBackoff: 100 * time.Millisecond}}
				to := settings.RedisOutput{RedisClient: c}
				if stream {
					from.Stream, from.Group, from.AckWait, to.Stream = "events", "relays", 500*time.Millisecond, "events"
				} else {
					from.Channel, to.Channel.Text = "events", "events"
				}
				return drivertest.Pair{
					Source: func() driver.Source { return Source(from) }, Destination: func() driver.Destination { return Destination(to) },
					Interrupt: r.Masters[0].Restart, Redelivers: stream, Headers: stream, ID: stream, Binary: true,
					Broker: &drivertest.Broker{Type: "redis"},
				}
			})
		})
	}
}

func TestForeignAndAbandonedEntries(t *testing.T) {
	client, c := admin(redistest.Standalone(t))
	for _, command := range [][]any{
		{"xgroup", "create", "s", "g", "0", "mkstream"}, {"xadd", "s", "1-0", "body", "deleted"}, {"xadd", "s", "2-0", "id", "7", "Body", "<b>"},
		{"xreadgroup", "group", "g", "gone", "streams", "s", ">"}, {"xdel", "s", "1-0"},
	} {
		testkit.Must(t, client.Do(t.Context(), command...).Err())
	}
	a := start(t, settings.RedisInput{RedisClient: c, Stream: "s", Group: "g", Consumer: "me", AckWait: 200 * time.Millisecond}).Next(t)
	a.Ack()
	if a.BodyText() != `{"Body":"<b>","id":"7"}` || a.ID() != "s-2-0" || a.Subject != "s" {
		t.Errorf("got %s %s on %s", a.ID(), a.Body(), a.Subject)
	}
	testkit.WantJSON(t, a.Attributes.Value().Any(),
		`"redis.stream":"s"`, `"redis.entry_id":"2-0"`, `"redis.group":"g"`, `"redis.consumer":"me"`, `"redis.deliveries":2`)
	testkit.Eventually(t, "nothing to be pending", func() bool { return client.XPending(t.Context(), "s", "g").Val().Count == 0 })
}

func TestFieldsOfAForeignEntry(t *testing.T) {
	for want, fields := range map[string][]string{
		`s-1-0 hello [id=7 to=ann]`:          {"id", "7", "body", "hello", "to", "ann"},
		`s-1-0 {"a":"2","raw":"/w=="} [a=1]`: {"raw", "\xff", "a", "1", "a", "2"},
		`7 hello [x=1]`:                      {"id", "7", "body", "hello", "content_type", "", "subject", "", "h:x", "1"},
	} {
		e := entry{id: "1-0"}
		for pair := range slices.Chunk(fields, 2) {
			e.fields = append(e.fields, message.Field{Name: pair[0], Value: pair[1]})
		}
		m := e.message(&settings.RedisInput{Stream: "s"})
		if got := fmt.Sprint(m.ID(), " ", m.BodyText(), " ", drivertest.Fields(m.Header)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPattern(t *testing.T) {
	_, c := admin(redistest.Standalone(t))
	in := start(t, settings.RedisInput{RedisClient: c, Channel: "news.*"})
	for channel, want := range map[string]string{"news.a": "1", "other": "0"} {
		out := drivertest.Open(t, Destination(settings.RedisOutput{RedisClient: c, Channel: settings.Template{Text: channel}}))
		reply, err := out.Send(t.Context(), drivertest.Message("a"))
		testkit.Must(t, err)
		if reply.Header.Get("Redis-Receivers") != want {
			t.Errorf("%s gave %v, want %s receivers", channel, reply.Header, want)
		}
	}
	testkit.WantJSON(t, in.Next(t).Attributes.Value().Any(), `"redis.channel":"news.a"`, `"redis.pattern":"news.*"`)
}

func TestErrors(t *testing.T) {
	client, c := admin(redistest.Standalone(t))
	want := func(c settings.RedisClient, stream, failure string) {
		t.Helper()
		out := drivertest.Open(t, Destination(settings.RedisOutput{RedisClient: c, Stream: stream}))
		errs := []error{drivertest.Deliver(t, out, "a"), nil, nil}
		out.(driver.BatchSender).SendBatch(t.Context(), []*message.Message{drivertest.Message("b"), drivertest.Message("c")}, errs[1:])
		for _, err := range errs {
			if tags, refused := strings.CutPrefix(failure, "permanent "); refused {
				drivertest.WantRefusal(t, err, tags)
			} else {
				drivertest.WantError(t, err, failure)
			}
		}
	}
	testkit.Must(t, client.Set(t.Context(), "text", "a", 0).Err())
	testkit.Must(t, client.Do(t.Context(), "acl", "setuser", "narrow", "on", ">word", "~other", "+@all").Err())
	want(c, "text", "permanent [redis:WRONGTYPE]")
	want(settings.RedisClient{URL: c.URL}, "s", "permanent [redis:NOAUTH]")
	want(settings.RedisClient{URL: c.URL, Password: "wrong"}, "s", "permanent [redis:WRONGPASS]")
	want(settings.RedisClient{URL: c.URL, Username: "narrow", Password: "word"}, "s", "permanent [redis:NOPERM]")
	testkit.Must(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	want(c, "s", "rate_limited [redis:OOM 429]")
	testkit.Must(t, client.ConfigSet(t.Context(), "maxclients", "1").Err())
	if err := drivertest.Deliver(t, drivertest.Open(t, Destination(settings.RedisOutput{RedisClient: c, Stream: "s"})), "a"); err == nil || driver.Classify(err).Class != driver.Transient {
		t.Errorf("a full server gave %v", err)
	}
}
