package amqp

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func input(c settings.AMQPClient, queue string) settings.AMQPInput {
	return settings.AMQPInput{AMQPClient: c, Queue: queue, Declare: true, Reconnect: settings.Reconnect{Backoff: 10 * time.Millisecond, MaxBackoff: 100 * time.Millisecond}}
}

func output(c settings.AMQPClient, key string) settings.AMQPOutput {
	return settings.AMQPOutput{AMQPClient: c, RoutingKey: settings.Template{Text: key}}
}

type broker struct {
	*testkit.RabbitMQ
	keys settings.AMQPClient
}

// The tests share one broker, which is slow to start.
func TestRabbitMQ(t *testing.T) {
	r := testkit.StartRabbitMQ(t, "max_message_size = 20000")
	b := broker{r, settings.AMQPClient{URL: r.URL}}
	t.Run("mapping", b.mapping)
	t.Run("errors", b.errors)
	t.Run("failed message", b.failedMessage)
	t.Run("stream", b.stream)
	t.Run("taken back in an outage", b.takenBack)
	t.Run("suite over TLS", b.suite)
	t.Run("blocked", b.blocked) // last, as it leaves the broker so
}

func (b broker) channel(t *testing.T) *amqp091.Channel {
	conn, err := amqp091.Dial(b.URL)
	testkit.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	ch, err := conn.Channel()
	testkit.Must(t, err)
	return ch
}

func (b broker) suite(t *testing.T) {
	c := settings.AMQPClient{URL: b.SecureURL, TLS: b.Files.Client()}
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		return drivertest.Pair{
			Source:      func() driver.Source { return Source(input(c, t.Name())) },
			Destination: func() driver.Destination { return Destination(output(c, t.Name())) },
			Interrupt:   func() { b.Control("close_all_connections", "test") },
			Redelivers:  true, Headers: true, ID: true, Binary: true,
			Broker: &drivertest.Broker{Type: "amqp", TooLarge: 20001},
		}
	})
}

func (b broker) mapping(t *testing.T) {
	keys := input(b.keys, "orders")
	keys.Exchange = "shop"
	source, in, ch := Source(keys), drivertest.NewIntake(), b.channel(t)
	drivertest.Start(t, source, in)
	drivertest.AwaitHealth(t, source, "<nil>")
	testkit.Must(t, ch.Publish("shop", "order.paid", false, false, amqp091.Publishing{
		Body: []byte("a"), MessageId: "7", Timestamp: time.Unix(86400, 0), ContentType: "text/csv", ContentEncoding: "br", CorrelationId: "c", ReplyTo: "back",
		Headers: amqp091.Table{"list": []any{"a", int32(2)}, "table": amqp091.Table{"a": true}, "bytes": []byte{0xff}, "x-delivery-count": int32(3)},
	}))
	a := in.Next(t)
	a.Ack()
	testkit.WantJSON(t, a.Attributes.Value().Any(), `"amqp.queue":"orders"`, `"amqp.exchange":"shop"`, `"amqp.routing_key":"order.paid"`,
		`"amqp.delivery_tag":1`, `"amqp.redelivered":false`, `"amqp.message_id":"7"`, `"amqp.timestamp":"1970-01-02T00:00:00Z"`)

	_, err := ch.QueueDeclare("copies", true, false, false, false, nil)
	testkit.Must(t, err)
	_, err = drivertest.Open(t, Destination(output(b.keys, "copies"))).Send(t.Context(), a.Message)
	testkit.Must(t, err)
	got, _, err := ch.Get("copies", true)
	testkit.Must(t, err)
	testkit.WantJSON(t, got, `"MessageId":"`+a.ID(), `"ContentType":"text/csv"`, `"ContentEncoding":"br"`, `"CorrelationId":"c"`, `"ReplyTo":"back"`,
		`"DeliveryMode":2`, `"list":["a",2]`, `"table":{"a":true}`, `"bytes":"/w=="`)
	if a.ID() == "7" {
		t.Error("message_id became the id, though senders do not keep it unique")
	}
	if count, ok := got.Headers["x-delivery-count"]; ok {
		t.Errorf("the delivery count %v was passed on", count)
	}

	_, err = ch.QueueDelete("orders", false, false, false)
	testkit.Must(t, err)
	testkit.Eventually(t, "the queue to be declared again", func() bool {
		testkit.Must(t, ch.Publish("shop", "again", false, false, amqp091.Publishing{}))
		return len(in.Arrivals) > 0
	})
}

func (b broker) errors(t *testing.T) {
	ch := b.channel(t)
	for queue, args := range map[string]amqp091.Table{"roomy": nil, "full": {"x-max-length": int32(0), "x-overflow": "reject-publish"}} {
		_, err := ch.QueueDeclare(queue, true, false, false, false, args)
		testkit.Must(t, err)
	}
	send := func(keys settings.AMQPOutput) error {
		return drivertest.Deliver(t, drivertest.Open(t, Destination(keys)), "a")
	}
	keys := output(b.keys, "nowhere")
	drivertest.WantRefusal(t, send(keys), "[amqp:312]")
	keys.Mandatory = new(false)
	testkit.Must(t, send(keys))
	keys.Exchange = "missing"
	drivertest.WantRefusal(t, send(keys), "[amqp:404]")
	keys.Password = "wrong"
	drivertest.WantError(t, send(keys), "transient [amqp:403 connect]")
	drivertest.WantError(t, send(output(b.keys, "full")), "transient [amqp:nack 5xx]")
	drivertest.WantError(t, send(output(b.keys, strings.Repeat("k", 256))), "permanent [template]")

	errs := make([]error, 3)
	drivertest.Open(t, Destination(output(b.keys, "roomy"))).(driver.BatchSender).SendBatch(t.Context(),
		[]*message.Message{drivertest.Message("a"), drivertest.Message(strings.Repeat("x", 20001)), drivertest.Message("c")}, errs)
	testkit.Must(t, errs[0])
	drivertest.WantError(t, errs[1], "permanent [amqp:406]")
	testkit.Must(t, errs[2])
}

// A quorum queue counts each return, and drops a message that has too many.
func (b broker) failedMessage(t *testing.T) {
	_, err := b.channel(t).QueueDeclare("quorum", true, false, false, false, amqp091.Table{"x-queue-type": "quorum", "x-delivery-limit": int32(1)})
	testkit.Must(t, err)
	testkit.Must(t, drivertest.Deliver(t, drivertest.Open(t, Destination(output(b.keys, "quorum"))), "a"))
	in := drivertest.NewIntake()
	drivertest.Start(t, Source(input(b.keys, "quorum")), in)
	for range 4 {
		in.Next(t).Nack()
	}
	a := in.Next(t)
	a.Ack()
	testkit.WantJSON(t, a.Attributes.Value().Any(), `"amqp.redelivered":false`)
}

func (b broker) takenBack(t *testing.T) {
	keys := input(b.keys, "stalled")
	keys.Prefetch = 1
	source, in := Source(keys), drivertest.NewIntake()
	drivertest.Start(t, source, in)
	drivertest.AwaitHealth(t, source, "<nil>")
	testkit.Must(t, drivertest.Deliver(t, drivertest.Open(t, Destination(output(b.keys, "stalled"))), "a"))
	waiting := in.Next(t)
	b.Control("close_all_connections", "test")
	drivertest.AwaitHealth(t, source, "CONNECTION_FORCED")
	time.Sleep(300 * time.Millisecond)
	if len(in.Arrivals) > 0 {
		t.Error("a message was fetched again while the relay could not send it")
	}
	waiting.Ack()
	in.Next(t).Ack()
}

func (b broker) stream(t *testing.T) {
	_, err := b.channel(t).QueueDeclare("stream", true, false, false, false, amqp091.Table{"x-queue-type": "stream"})
	testkit.Must(t, err)
	testkit.Must(t, drivertest.Deliver(t, drivertest.Open(t, Destination(output(b.keys, "stream"))), "a"))
	source := Source(input(b.keys, "stream"))
	testkit.Must(t, source.Open(drivertest.Host(t, "in")))
	ctx, cancel := context.WithTimeout(t.Context(), drivertest.Patience)
	defer cancel()
	testkit.Contains(t, fmt.Sprint(source.Run(ctx, drivertest.NewIntake())), "queue stream: it is a stream")
}

func (b broker) blocked(t *testing.T) {
	out := drivertest.Open(t, Destination(output(b.keys, "roomy")))
	b.Control("set_vm_memory_high_watermark", "0")
	var err error
	testkit.Eventually(t, "the broker to block", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err = out.Send(ctx, drivertest.Message("a"))
		return err != nil && driver.Classify(err).Class != driver.Timeout
	})
	drivertest.WantError(t, err, "rate_limited [amqp:blocked 429]")
}
