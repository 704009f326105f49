package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/kafkatest"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func input(c *kafkatest.Cluster) settings.KafkaInput {
	return settings.KafkaInput{
		Kafka: settings.Kafka{Brokers: []string{c.Address}}, Topic: "events", Group: "g", Start: "earliest",
		Reconnect: settings.Reconnect{Backoff: 10 * time.Millisecond, MaxBackoff: 100 * time.Millisecond},
	}
}

func output(c *kafkatest.Cluster) settings.KafkaOutput {
	return settings.KafkaOutput{Kafka: input(c).Kafka, Topic: settings.Template{Text: "events"}}
}

func start(t *testing.T, s settings.KafkaInput) (*drivertest.Intake, func()) {
	in, source := drivertest.NewIntake(), Subscribe(s)
	stop := drivertest.Start(t, source, in)
	drivertest.AwaitHealth(t, source, "<nil>")
	return in, stop
}

func TestSuite(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		c := kafkatest.Start(t, 3)
		return drivertest.Pair{
			Source:      func() driver.Source { return Subscribe(input(c)) },
			Destination: func() driver.Destination { return New(output(c)) },
			Interrupt:   func() { c.Stop(); c.Resume() },
			Redelivers:  true, Headers: true, ID: true, Binary: true, Servers: []string{"kfake"},
			Broker: &drivertest.Broker{Type: "kafka", TooLarge: 2 << 20},
		}
	})
}

func TestCommitStopsAtAnUnfinishedRecord(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 1)
	in, stop := start(t, input(c))
	out := drivertest.Open(t, New(output(c)))
	var arrivals []drivertest.Arrival
	for n := range 4 {
		testkit.Must(t, drivertest.Deliver(t, out, strconv.Itoa(n)))
		arrivals = append(arrivals, in.Next(t))
	}
	arrivals[3].Ack()
	arrivals[2].Ack()
	arrivals[0].Ack()
	time.AfterFunc(commitEvery*3/2, arrivals[1].Nack)
	stop()
	in, _ = start(t, input(c))
	a := in.Next(t)
	a.Ack()
	if a.BodyText() != "1" {
		t.Errorf("the group resumed at %s, want 1", a.Body())
	}
}

func TestLatestIsKeptFromTheFirstJoin(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 1)
	out, latest := drivertest.Open(t, New(output(c))), input(c)
	latest.Start = ""
	testkit.Must(t, drivertest.Deliver(t, out, "before"))
	_, stop := start(t, latest)
	stop()
	testkit.Must(t, drivertest.Deliver(t, out, "between"))
	in, _ := start(t, latest)
	a := in.Next(t)
	a.Ack()
	if a.BodyText() != "between" {
		t.Errorf("got %s", a.Body())
	}
}

func TestPositionBelowTheLogStart(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 1)
	out, latest := drivertest.Open(t, New(output(c))), input(c)
	latest.Start = "latest"
	_, stop := start(t, latest)
	stop()
	for n := range 3 {
		testkit.Must(t, drivertest.Deliver(t, out, strconv.Itoa(n)))
	}
	testkit.Must(t, c.DeleteRecords("events", 0, 2))
	in, _ := start(t, latest)
	a := in.Next(t)
	a.Ack()
	if a.BodyText() != "2" {
		t.Errorf("got %s", a.Body())
	}
}

func TestIncoming(t *testing.T) {
	m := incoming(&kgo.Record{
		Topic: "events", Partition: 2, Offset: 7, Timestamp: time.Unix(1, 5e8), Value: []byte("a"),
		Headers: []kgo.RecordHeader{{Key: "CONTENT-type", Value: []byte("text/csv")}, {Key: "x", Value: []byte("1")}, {Key: "x"}},
	}, "events/2")
	attributes, err := json.Marshal(m.Attributes.Value().Any())
	testkit.Must(t, err)
	got := fmt.Sprintln(m.ID(), m.Subject, m.ContentType(), drivertest.Fields(m.Header), string(attributes))
	const want = `events-2-7 events text/csv [CONTENT-type=text/csv x=1 x= (null)] {"kafka.key":"","kafka.offset":7,"kafka.partition":2,` +
		`"kafka.timestamp":"1970-01-01T00:00:01.5Z","kafka.topic":"events","ordering_key":"events/2"}` + "\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestLogins(t *testing.T) {
	t.Parallel()
	files := testkit.NewTLS(t)
	config, err := tlsconf.Server(files.Server())
	testkit.Must(t, err)
	for _, name := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		c := kafkatest.Start(t, 1, kfake.TLS(config), kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(name), "relay", "right"))
		from, to := input(c), output(c)
		from.TLS, from.SASL = files.Client(), &settings.SASL{Mechanism: name, Username: "relay", Password: "right"}
		to.Kafka = from.Kafka
		testkit.Must(t, drivertest.Deliver(t, drivertest.Open(t, New(to)), name))
		in, _ := start(t, from)
		in.Next(t).Ack()

		to.TLS = testkit.NewTLS(t).Client()
		drivertest.WantRefusal(t, drivertest.Deliver(t, drivertest.Open(t, New(to)), name), "[]")
	}
}

func TestRefusedLogin(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 1, kfake.EnableSASL(), kfake.Superuser("PLAIN", "relay", "right"))
	c.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) { // the stand-in would only hang up
		c.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return response, nil, true
	})
	from, to := input(c), output(c)
	from.SASL, from.Reconnect.MaxAttempts = &settings.SASL{Mechanism: "plain", Username: "relay", Password: "wrong"}, 2
	to.Kafka = from.Kafka
	drivertest.WantRefusal(t, drivertest.Deliver(t, drivertest.Open(t, New(to)), "a"), "[kafka:SASL_AUTHENTICATION_FAILED]")
	source := Subscribe(from)
	testkit.Must(t, source.Open(drivertest.Host(t, "in")))
	ctx, cancel := context.WithTimeout(t.Context(), drivertest.Patience)
	defer cancel()
	if err := source.Run(ctx, drivertest.NewIntake()); !errors.Is(err, kerr.SaslAuthenticationFailed) {
		t.Errorf("the source ended with %v", err)
	}
}

func TestFailedSends(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 1)
	sendTo := func(topic string) error {
		to := output(c)
		to.Topic.Text = topic
		return drivertest.Deliver(t, drivertest.Open(t, New(to)), "a")
	}
	drivertest.WantError(t, sendTo("a b"), "permanent [template]")
	drivertest.WantRefusal(t, sendTo("missing"), "[kafka:UNKNOWN_TOPIC_OR_PARTITION]")

	out := drivertest.Open(t, New(output(c)))
	classify := out.(*destination).classify
	p, err := out.(*destination).shared.ready(t.Context())
	testkit.Must(t, err)
	p.OnBrokerThrottle(kgo.BrokerMetadata{}, time.Minute, true)
	drivertest.WantError(t, drivertest.Deliver(t, out, "a"), "rate_limited [429 kafka:THROTTLED]")
	p.throttled.Store(nil)

	c.Stop()
	drivertest.WantError(t, drivertest.Deliver(t, out, "a"), "transient [connect]")
	drivertest.WantError(t, classify(kerr.NotLeaderForPartition), "transient [kafka:NOT_LEADER_FOR_PARTITION kafka:NOT_LEADER]")
	drivertest.WantError(t, classify(kerr.UnknownServerError), "transient [kafka:UNKNOWN_SERVER_ERROR]")
	drivertest.WantError(t, classify(kerr.ThrottlingQuotaExceeded), "rate_limited [kafka:THROTTLING_QUOTA_EXCEEDED 429]")
}

func TestAcksAndResult(t *testing.T) {
	t.Parallel()
	c := kafkatest.Start(t, 1)
	in, _ := start(t, input(c))
	for n, acks := range []string{"all", "leader", "none"} {
		to := output(c)
		to.Acks = acks
		reply, err := drivertest.Open(t, New(to)).Send(t.Context(), drivertest.Message(acks))
		testkit.Must(t, err)
		in.Next(t).Ack()
		if acks != "none" && reply.Header.Get("Kafka-Offset") != strconv.Itoa(n) {
			t.Errorf("acks %s gave %v", acks, reply.Header)
		}
	}
}
