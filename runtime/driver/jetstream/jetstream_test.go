package jetstream

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/natstest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func input(s *natstest.Server) settings.JetStreamInput {
	in := settings.JetStreamInput{NATS: settings.NATS{URL: s.URL}, Stream: "EVENTS", Start: "all"}
	in.Reconnect = settings.Reconnect{Backoff: 10 * time.Millisecond, MaxBackoff: 100 * time.Millisecond}
	return in
}

func output(s *natstest.Server, subject string) settings.JetStreamOutput {
	return settings.JetStreamOutput{NATSOutput: settings.NATSOutput{NATS: input(s).NATS, Subject: settings.Template{Text: subject}}}
}

func start(t *testing.T, s settings.JetStreamInput) *drivertest.Intake {
	in, source := drivertest.NewIntake(), Subscribe(s)
	in.Source.MaxBodyBytes = 100
	drivertest.Start(t, source, in)
	drivertest.AwaitHealth(t, source, "<nil>")
	return in
}

func TestSuite(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		s := natstest.StartStream(t)
		return drivertest.Pair{
			Source:      func() driver.Source { return Subscribe(input(s)) },
			Destination: func() driver.Destination { return New(output(s, "events.a")) },
			Interrupt:   func() { s.Stop(); s.Resume() },
			Redelivers:  true, Headers: true, ID: true, Binary: true, Servers: []string{"nats-server"},
			Broker: &drivertest.Broker{Type: "jetstream", TooLarge: 2 << 20},
		}
	})
}

func TestConsumerIsUpdatedAndRecreated(t *testing.T) {
	s := natstest.StartStream(t)
	js, from := s.Client(), input(s)
	from.Durable, from.Subject, from.AckWait, from.Prefetch = "a.b", "events.a", time.Minute, 7
	durable, err := js.CreateConsumer(t.Context(), "EVENTS", jetstream.ConsumerConfig{Durable: "a_b", Description: "kept", MaxRequestBatch: 3})
	testkit.Must(t, err)
	in := start(t, from)
	info, err := durable.Info(t.Context())
	testkit.Must(t, err)
	if c := info.Config; c.Description != "kept" || c.FilterSubject != "events.a" || c.AckWait != time.Minute || c.MaxAckPending != 7 {
		t.Errorf("the consumer became %+v", c)
	}
	testkit.Must(t, js.DeleteConsumer(t.Context(), "EVENTS", "a_b"))
	for _, subject := range []string{"events.b", "events.a"} {
		_, err = js.Publish(t.Context(), subject, nil)
		testkit.Must(t, err)
	}
	a := in.Next(t)
	a.Ack()
	attributes, err := json.Marshal(a.Attributes.Value().Any())
	testkit.Must(t, err)
	const want = `EVENTS-2 {"jetstream.consumer":"a_b","jetstream.delivered":1,"jetstream.sequence":2,"jetstream.stream":"EVENTS",` +
		`"jetstream.subject":"events.a","ordering_key":"events.a"}`
	if got := a.ID() + " " + string(attributes); got != want {
		t.Errorf("got %s", got)
	}
}

func TestMissingStreamIsAwaited(t *testing.T) {
	s := natstest.StartStream(t)
	from := input(s)
	from.Stream, from.Start = "LATER", "new"
	from.Reconnect = settings.Reconnect{Backoff: 500 * time.Millisecond, MaxBackoff: 500 * time.Millisecond, Jitter: "none", MaxAttempts: 1}
	source, in := Subscribe(from), drivertest.NewIntake()
	drivertest.Start(t, source, in)
	drivertest.AwaitHealth(t, source, "stream not found")
	_, err := s.Client().CreateStream(t.Context(), jetstream.StreamConfig{Name: "LATER"})
	testkit.Must(t, err)
	_, err = s.Client().Publish(t.Context(), "LATER", []byte("first"))
	testkit.Must(t, err)
	expect(t, in, "first")
}

func expect(t *testing.T, in *drivertest.Intake, want string) *message.Message {
	t.Helper()
	a := in.Next(t)
	a.Ack()
	if a.BodyText() != want {
		t.Errorf("got %s, want %s", a.Body(), want)
	}
	return a.Message
}

func TestLostConsumerResumes(t *testing.T) {
	s := natstest.StartStream(t)
	from, out := input(s), drivertest.Open(t, New(output(s, "events.a")))
	from.Start, from.Reconnect = "new", settings.Reconnect{Backoff: 500 * time.Millisecond, Jitter: "none"}
	in := start(t, from)
	testkit.Must(t, drivertest.Deliver(t, out, "before"))
	expect(t, in, "before")
	testkit.Must(t, s.Client().DeleteConsumer(t.Context(), "EVENTS", "in"))
	testkit.Must(t, drivertest.Deliver(t, out, "meanwhile"))
	expect(t, in, "meanwhile")
}

func TestConsumerOfAnotherRelay(t *testing.T) {
	s := natstest.StartStream(t)
	js := s.Client()
	unmarked, err := js.CreateConsumer(t.Context(), "EVENTS", jetstream.ConsumerConfig{Durable: "in", AckWait: 30 * time.Second, MaxAckPending: 64})
	testkit.Must(t, err)
	start(t, input(s))
	run := func(from settings.JetStreamInput) error {
		h, source := drivertest.Host(t, "in"), Subscribe(from)
		h.RelayName = "other"
		testkit.Must(t, source.Open(h))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() {
			for source.(driver.Reporter).Health() != nil && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
			cancel()
		}()
		return source.Run(ctx, drivertest.NewIntake())
	}
	from := input(s)
	from.Subject = "events.b"
	testkit.Contains(t, fmt.Sprint(run(from)), `belongs to the relay "test"`, "set durable")
	from.Subject, from.Durable = "", "in"
	testkit.Must(t, run(from))
	info, err := unmarked.Info(t.Context())
	testkit.Must(t, err)
	if info.Config.Metadata[ownerMark] != "test" || info.Config.FilterSubject != "" {
		t.Errorf("the consumer became %+v", info.Config)
	}
}

func TestCopyIntoTheStreamThatItCameFrom(t *testing.T) {
	s := natstest.StartStream(t)
	in := start(t, input(s))
	testkit.Must(t, drivertest.Deliver(t, drivertest.Open(t, New(output(s, "events.raw"))), "a"))
	m, clean := expect(t, in, "a"), drivertest.Open(t, New(output(s, "events.clean")))
	for _, duplicate := range []string{"false", "true"} {
		reply, err := clean.Send(t.Context(), m)
		testkit.Must(t, err)
		testkit.Contains(t, fmt.Sprint(drivertest.Fields(reply.Header)), "Sequence=2", "Duplicate="+duplicate)
	}
}

func TestOversizeIsBuriedAndTerminated(t *testing.T) {
	s := natstest.StartStream(t)
	conn := s.Client().Conn()
	advisories, err := conn.SubscribeSync(server.JSAdvisoryConsumerMsgTerminatedPre + ".>")
	testkit.Must(t, cmp.Or(err, conn.Flush()))
	testkit.Must(t, drivertest.Deliver(t, drivertest.Open(t, New(output(s, "events.a"))), strings.Repeat("x", 101)))
	if a := start(t, input(s)).Next(t); a.Buried != "too_large" {
		t.Errorf("got %+v", a)
	}
	_, err = advisories.NextMsg(drivertest.Patience)
	testkit.Must(t, err)
}

func TestResultsAndFailures(t *testing.T) {
	s := natstest.Start(t, server.Options{JetStream: true, Users: []*server.User{{
		Username: "relay", Password: "right", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"closed"}}},
	}}})
	_, err := s.Client(nats.UserInfo("relay", "right")).CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "EVENTS", Subjects: []string{"events"}, MaxMsgs: 1, Discard: jetstream.DiscardNew,
	})
	testkit.Must(t, err)
	open := func(subject, stream string) driver.Destination {
		to := output(s, subject)
		to.Username, to.Password, to.Stream = "relay", "right", stream
		return drivertest.Open(t, New(to))
	}
	out, m := open("events", "EVENTS"), drivertest.Message("a")
	for _, duplicate := range []string{"false", "true"} {
		reply, err := out.Send(t.Context(), m)
		testkit.Must(t, err)
		if got := fmt.Sprint(drivertest.Fields(reply.Header)); got != "[Jetstream-Stream=EVENTS Jetstream-Sequence=1 Jetstream-Duplicate="+duplicate+"]" {
			t.Errorf("got %s", got)
		}
	}
	drivertest.WantError(t, drivertest.Deliver(t, out, "a"), "transient [503 5xx jetstream:10077]")
	drivertest.WantRefusal(t, drivertest.Deliver(t, open("events", "OTHER"), "a"), "[400 4xx jetstream:10060]")
	drivertest.WantError(t, drivertest.Deliver(t, open("nowhere", ""), "a"), "transient [jetstream:no_responders]")
	drivertest.WantRefusal(t, drivertest.Deliver(t, open("closed", ""), "a"), "[nats:permissions]")
	s.Stop()
	drivertest.WantError(t, drivertest.Deliver(t, out, "a"), "transient [connect]")
}
