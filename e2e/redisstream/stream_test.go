// Package redisstream tests built relays against a Redis stream.
package redisstream

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func start(t *testing.T) brokertest.Server {
	node := redistest.Standalone(t).Masters[0]
	stop := func() {
		if err := node.Admin.Save(t.Context()).Err(); err != nil {
			t.Error(err)
		}
		node.Kill()
	}
	return brokertest.Server{Env: rig.Env{"URL": "redis://:" + node.Admin.Options().Password + "@" + node.Addr}, Stop: stop, Resume: node.Restart}
}

func TestPromises(t *testing.T) {
	const keys = `type: redis, url: "{{env.URL}}", stream: events`
	brokertest.Run(t, brokertest.Broker{
		Source: keys + `, group: relays, consumer: "{{env.REPLICA}}", ack_wait: 2s`, Destination: keys,
		Start: start, Stall: 5 * time.Second, Shares: true,
	})
}

func TestCopy(t *testing.T) {
	brokertest.RunCopy(t, brokertest.Copy{
		Source: `type: redis, url: "{{env.URL}}", stream: events, group: relays`, Destination: `type: redis, url: "{{env.OUT}}", stream: copies`,
		Start: func(t *testing.T) brokertest.Ends {
			node := redistest.Standalone(t).Masters[0]
			url := "redis://:" + node.Admin.Options().Password + "@" + node.Addr
			write := func() (want []string) {
				for _, fields := range [][]any{
					{"to", "ann", "body", "\xff\x00", "id", "7", "to", "bob", "h:eventType", "a", "subject", "s"},
					{"z", "1", "raw", "\xff", "id", "7", "z", "2", "\xfe", ""},
					{"body", ""},
				} {
					testkit.Must(t, node.Admin.Do(t.Context(), append([]any{"xadd", "events", "*"}, fields...)...).Err())
					want = append(want, fmt.Sprintf("%q", fields))
				}
				return want
			}
			read := func(n int) (got []string) {
				testkit.Eventually(t, "the copies", func() bool { return node.Admin.XLen(t.Context(), "copies").Val() >= int64(n) })
				entries, err := node.Admin.Do(t.Context(), "xrange", "copies", "-", "+").Slice()
				testkit.Must(t, err)
				for _, entry := range entries {
					fields := entry.([]any)[1].([]any)
					got = append(got, fmt.Sprintf("%q", fields[:slices.Index(fields, "h:Idempotency-Key")]))
				}
				return got
			}
			return brokertest.Ends{Env: rig.Env{"URL": url, "OUT": url}, Down: "redis://" + rig.FreeAddress(t), Write: write, Read: read}
		},
	})
}
