// Package amqp tests built relays against RabbitMQ.
package amqp

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The tests share one broker, which is slow to start.
func TestRabbitMQ(t *testing.T) {
	broker := testkit.StartRabbitMQ(t)
	t.Run("copy", func(t *testing.T) { copies(t, broker) })
	t.Run("promises", func(t *testing.T) { promises(t, broker) })
}

func promises(t *testing.T, broker *testkit.RabbitMQ) {
	const keys = `type: amqp, url: "{{env.URL}}", `
	brokertest.Run(t, brokertest.Broker{
		Source:      keys + `queue: "{{env.QUEUE}}", declare: true`,
		Destination: keys + `routing_key: "{{env.QUEUE}}", batch: {max_messages: 500, max_wait: 10ms}`,
		Start: func(t *testing.T) brokertest.Server {
			return brokertest.Server{Env: rig.Env{"URL": broker.URL + "?heartbeat=2", "QUEUE": t.Name()}, Stop: broker.Stop, Resume: broker.Start}
		},
		Stall: 6 * time.Second, Shares: true,
	})
}

var samples = []amqp091.Publishing{
	{
		Body: []byte("\xff\x00"), ContentType: "text/csv", ContentEncoding: "br", Priority: 3, CorrelationId: "c", ReplyTo: "back",
		Expiration: "600000", MessageId: "7", Timestamp: time.Unix(86400, 0), Type: "paid", AppId: "shop",
		Headers: amqp091.Table{
			"eventType": "a", "binary text": "\xff", "bytes": []byte{0xff, 0}, "no bytes": []byte{}, "null": nil, "bool": true, "content-type": "own",
			"int8": int8(-1), "uint8": uint8(200), "int16": int16(-2), "int32": int32(3), "int64": int64(1) << 60,
			"float32": float32(0.1), "float64": 1e-300, "decimal": amqp091.Decimal{Scale: 2, Value: -150}, "time": time.Unix(7, 0),
			"one": []any{"a"}, "none": []any(nil), "mixed": []any{int32(1), nil, []any{"x"}}, "table": amqp091.Table{"a": []byte{0xfe}, "b": amqp091.Table{}},
		},
	},
	{MessageId: "7", Body: []byte("{ }"), Headers: amqp091.Table{}},
	{Headers: amqp091.Table{}},
}

func describe(p amqp091.Publishing) string {
	p.Body, p.Headers = append([]byte{}, p.Body...), maps.Clone(p.Headers)
	delete(p.Headers, "Idempotency-Key")
	var types []string
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		types = append(types, fmt.Sprintf("%T", p.Headers[name]))
	}
	return fmt.Sprintf("%#v %s", p, types)
}

func copies(t *testing.T, broker *testkit.RabbitMQ) {
	brokertest.RunCopy(t, brokertest.Copy{
		Source:      `type: amqp, url: "{{env.URL}}", queue: "{{env.QUEUE}}", declare: true`,
		Destination: `type: amqp, url: "{{env.OUT}}", exchange: amq.direct`,
		Start: func(t *testing.T) brokertest.Ends {
			conn, err := amqp091.Dial(broker.URL)
			testkit.Must(t, err)
			t.Cleanup(func() { conn.Close() })
			ch, err := conn.Channel()
			testkit.Must(t, err)
			out, err := ch.QueueDeclare("", false, true, true, false, nil)
			testkit.Must(t, err)
			testkit.Must(t, ch.QueueBind(out.Name, t.Name(), "amq.direct", false, nil)) // a copy keeps its routing key
			write := func() (want []string) {
				for _, p := range samples {
					testkit.Must(t, ch.Publish("", t.Name(), false, false, p))
					want = append(want, describe(p))
				}
				return want
			}
			read := func(n int) (got []string) {
				testkit.Eventually(t, "the copies", func() bool {
					if d, ok, _ := ch.Get(out.Name, true); ok {
						got = append(got, describe(amqp091.Publishing{
							Body: d.Body, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, Priority: d.Priority, CorrelationId: d.CorrelationId,
							ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, AppId: d.AppId, Headers: d.Headers,
						}))
					}
					return len(got) == n
				})
				return got
			}
			return brokertest.Ends{Env: rig.Env{"URL": broker.URL, "OUT": broker.URL, "QUEUE": t.Name()}, Down: "amqp://" + rig.FreeAddress(t), Write: write, Read: read}
		},
	})
}
