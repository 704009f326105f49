package redisstream

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const batchSpec = `
version: 1
name: batches
server: {admin: {disabled: true}}
sources:
  - {name: in, type: redis, url: "{{env.URL}}", stream: events, group: relays, start: earliest, prefetch: 4}
destinations:
  - {name: out, type: http, url: "{{env.SINK}}", batch: {max_messages: 20, max_wait: 1h}}
routes:
  - {name: all, from: [in], to: [out]}
`

func TestBatchGoesWhenItsSourceCanGiveNoMore(t *testing.T) {
	node, sink := redistest.Standalone(t).Masters[0], rig.NewSink(t)
	for range 12 {
		testkit.Must(t, node.Admin.Do(t.Context(), "xadd", "events", "*", "body", "{}").Err())
	}
	rig.BuildNative(t, batchSpec).Start(t, rig.Options{Env: rig.Env{"URL": "redis://:" + node.Admin.Options().Password + "@" + node.Addr, "SINK": sink.URL}})
	for _, r := range sink.Await(3) {
		if n := strings.Count(r.Body, "\n"); n != 4 {
			t.Errorf("a batch has %d messages", n)
		}
	}
}
