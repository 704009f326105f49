// Package jetstream tests built relays against a NATS server.
package jetstream

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/natstest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestPromises(t *testing.T) {
	brokertest.Run(t, brokertest.Broker{
		Source:      `type: jetstream, url: "{{env.URL}}", stream: EVENTS, ack_wait: 2s, prefetch: 300`,
		Destination: `type: jetstream, url: "{{env.URL}}", subject: events.all`,
		Start: func(t *testing.T) brokertest.Server {
			s := natstest.StartStream(t)
			return brokertest.Server{Env: rig.Env{"URL": s.URL}, Stop: s.Stop, Resume: s.Resume}
		},
		Stall: 3 * time.Second, Shares: true,
	})
}

func describe(data []byte, header nats.Header) string {
	header.Del("Idempotency-Key")
	if strings.HasPrefix(header.Get(nats.MsgIdHdr), "EVENTS-") {
		header.Del(nats.MsgIdHdr)
	}
	return fmt.Sprintf("%q %q", data, header)
}

func TestCopy(t *testing.T) {
	brokertest.RunCopy(t, brokertest.Copy{
		Source: `type: jetstream, url: "{{env.URL}}", stream: EVENTS`, Destination: `type: jetstream, url: "{{env.OUT}}", subject: COPIES`,
		Start: func(t *testing.T) brokertest.Ends {
			s := natstest.StartStream(t)
			js := s.Client()
			copies, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "COPIES"})
			testkit.Must(t, err)
			write := func() (want []string) {
				for _, m := range []*nats.Msg{
					{Data: []byte("\xff\x00"), Header: nats.Header{"eventType": {"a", "\xfe"}, "EventType": {"b"}, "host": {""}, nats.MsgIdHdr: {"7"}}},
					{Data: []byte("{ }"), Header: nats.Header{"content-type": {"text/csv"}}},
					{Header: nats.Header{}},
				} {
					m.Subject = "events.a"
					_, err := js.PublishMsg(t.Context(), m)
					testkit.Must(t, err)
					want = append(want, describe(m.Data, m.Header))
				}
				return want
			}
			read := func(n int) (got []string) {
				testkit.Eventually(t, "the copies", func() bool {
					if m, err := copies.GetMsg(t.Context(), uint64(len(got)+1)); err == nil {
						got = append(got, describe(m.Data, m.Header))
					}
					return len(got) == n
				})
				return got
			}
			return brokertest.Ends{Env: rig.Env{"URL": s.URL, "OUT": s.URL}, Down: "nats://" + rig.FreeAddress(t), Write: write, Read: read}
		},
	})
}

// Each of ten messages has two deliveries and two dead letters, and one stream gets them all.
func TestNoDeliveryIsTakenForARepeat(t *testing.T) {
	s := natstest.StartStream(t)
	var lines strings.Builder
	for n := range 10 {
		fmt.Fprintf(&lines, "{\"n\":%d,\"text\":\"a\"}\n", n)
	}
	rig.Build(t, `
version: 1
name: twice
sources: [{name: in, type: stdin}]
destinations: [{name: out, type: jetstream, url: "{{env.URL}}", subject: events.good}]
routes:
  - {name: a, from: [in], transforms: [{jq: "{a: .n}"}], to: [out]}
  - {name: b, from: [in], transforms: [{jq: "{b: .n}"}], to: [out]}
  - {name: c, from: [in], transforms: [{jq: ".text | tonumber"}], to: [out]}
  - {name: d, from: [in], transforms: [{jq: ".text + 1"}], to: [out]}
dead_letter: {type: jetstream, url: "{{env.URL}}", subject: events.dead}
server: {admin: {disabled: true}}
`).Run(t, rig.Options{Env: rig.Env{"URL": s.URL}, Stdin: lines.String()})
	stream, err := s.Client().Stream(t.Context(), "EVENTS")
	testkit.Must(t, err)
	kinds := map[string]int{}
	for sequence := range stream.CachedInfo().State.Msgs {
		m, err := stream.GetMsg(t.Context(), sequence+1)
		testkit.Must(t, err)
		kinds[strings.TrimSpace(m.Subject+" "+m.Header.Get("X-Hikyaku-Dlq-Reason")+" "+m.Header.Get("X-Hikyaku-Dlq-Route"))]++
	}
	if got, want := fmt.Sprint(kinds), "map[events.dead transform c:10 events.dead transform d:10 events.good:20]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
