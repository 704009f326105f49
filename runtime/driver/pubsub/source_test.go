package pubsub

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/gcptest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func account(p *gcptest.PubSub) settings.GCP {
	return settings.GCP{Project: gcptest.Project, Endpoint: p.Endpoint}
}

func input(p *gcptest.PubSub) settings.PubSubInput {
	return settings.PubSubInput{Subscription: "relay", GCP: account(p), Reconnect: settings.Reconnect{Backoff: 10 * time.Millisecond, MaxBackoff: 50 * time.Millisecond}}
}

func start(t *testing.T, s driver.Source) (*drivertest.Intake, func()) {
	in := drivertest.NewIntake()
	return in, drivertest.Start(t, s, in)
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %.500s\nwant %.500s", got, want)
	}
}

// quiet fails if a message comes in the time that pstest takes to offer some more.
func quiet(t *testing.T, in *drivertest.Intake) {
	t.Helper()
	time.Sleep(200 * time.Millisecond)
	if len(in.Arrivals) > 0 {
		t.Error("a message came too soon")
	}
}

func TestSuite(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		p := gcptest.NewPubSub(t)
		return drivertest.Pair{
			Source:      func() driver.Source { return Source(input(p)) },
			Destination: func() driver.Destination { return Destination(output(p)) },
			Interrupt:   func() { p.Stop(); p.Resume() },
			Redelivers:  true, Headers: true, ID: true, Binary: true, Broker: &drivertest.Broker{Type: "pubsub", TooLarge: 11_000_000},
			// The last is the SDK's, and ends by itself at its next tick, 10s on.
			Servers: []string{"grpc.(*Server)", "pstest.", "streamKeepAliveHandler"},
		}
	})
}

func TestMessagesRead(t *testing.T) {
	p := gcptest.NewPubSub(t)
	p.Create(&pubsubpb.Subscription{
		Name: "projects/other/subscriptions/counted", Topic: "projects/other/topics/in", EnableMessageOrdering: true,
		DeadLetterPolicy: &pubsubpb.DeadLetterPolicy{DeadLetterTopic: gcptest.Topic, MaxDeliveryAttempts: 5},
	})
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	p.SetTimeNowFunc(func() time.Time { return now })
	keys := input(p)
	keys.Subscription, keys.GCP = "projects/other/subscriptions/counted", settings.GCP{}
	t.Setenv("PUBSUB_EMULATOR_HOST", p.Endpoint)
	in, _ := start(t, Source(keys))
	next := func() string {
		a := in.Next(t)
		defer a.Ack()
		got := fmt.Sprint(a.ID(), " ", a.Subject, " ", a.ContentType(), " ", drivertest.Fields(a.Header))
		for _, name := range []string{"pubsub.message_id", "pubsub.publish_time", "pubsub.subscription", "pubsub.delivery_attempt", "pubsub.ordering_key", "ordering_key"} {
			v, _ := a.Attributes.Get(name)
			got += fmt.Sprint(" ", v.Any())
		}
		return got
	}
	const common = " 2030-01-02T03:04:05Z projects/other/subscriptions/counted 1 "
	p.Publish("projects/other/topics/in", []byte("{}"), nil)
	equal(t, next(), "m0 counted application/json [] m0"+common+"<nil> <nil>")
	p.PublishOrdered("projects/other/topics/in", []byte("{}"), map[string]string{"Idempotency-Key": "k", "subject": "s", "content-type": "text/csv", "hikyaku-x": "y"}, "a")
	equal(t, next(), "k s text/csv [content-type=text/csv hikyaku-x=y Idempotency-Key=k subject=s] m1"+common+"a a")
}

func TestPrefetch(t *testing.T) {
	p := gcptest.NewPubSub(t)
	for range 3 {
		p.Publish(gcptest.Topic, []byte("x"), nil)
	}
	keys := input(p)
	keys.Prefetch = 2
	in, _ := start(t, Source(keys))
	first, second := in.Next(t), in.Next(t)
	quiet(t, in)
	first.Ack()
	in.Next(t).Ack()
	second.Ack()
}

func TestDefaultPrefetchDoesNotThrottle(t *testing.T) {
	var first pubsubpb.StreamingPullRequest
	asked := make(chan struct{})
	p := gcptest.NewPubSub(t, grpc.StreamInterceptor(func(_ any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, _ grpc.StreamHandler) error {
		err := stream.RecvMsg(&first)
		close(asked)
		<-stream.Context().Done()
		return err
	}))
	start(t, Source(input(p)))
	<-asked
	equal(t, fmt.Sprint(first.MaxOutstandingMessages), "1000")
}

// A stop must fetch no more, and yet keep the lease of what it has.
func TestLeaseIsRenewedThroughAStop(t *testing.T) {
	p := gcptest.NewPubSub(t)
	held := p.Publish(gcptest.Topic, []byte("x"), nil)
	in, stop := start(t, Source(input(p)))
	a, stopped := in.Next(t), make(chan struct{})
	go func() {
		stop()
		close(stopped)
	}()
	testkit.Eventually(t, "a renewal after the receipt", func() bool { return len(p.Message(held).Modacks) >= 2 })
	late := p.Publish(gcptest.Topic, []byte("y"), nil)
	quiet(t, in)
	a.Ack()
	<-stopped
	if m := p.Message(held); m.Acks != 1 || slices.ContainsFunc(m.Modacks, func(m pstest.Modack) bool { return m.AckDeadline == 0 }) {
		t.Errorf("%d acks, after %v", m.Acks, m.Modacks)
	}
	if p.Message(late).Deliveries > 0 {
		t.Error("a message was fetched during the stop")
	}
}

func TestEndOfAStreamKeepsTheSession(t *testing.T) {
	p := gcptest.NewPubSub(t)
	p.SetStreamTimeout(100 * time.Millisecond)
	id := p.Publish(gcptest.Topic, []byte("x"), nil)
	in, _ := start(t, Source(input(p)))
	a := in.Next(t)
	quiet(t, in)
	a.Ack()
	testkit.Eventually(t, "the ack", func() bool { return p.Message(id).Acks == 1 })
}

func TestHealth(t *testing.T) {
	p := gcptest.NewPubSub(t, grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		if get, ok := request.(*pubsubpb.GetSubscriptionRequest); ok && get.Subscription == gcptest.Subscription {
			return nil, status.Error(codes.PermissionDenied, "a subscriber may not look")
		}
		return handle(ctx, request)
	}))
	s := Source(input(p))
	start(t, s)
	drivertest.AwaitHealth(t, s, "<nil>")
	p.Stop()
	drivertest.AwaitHealth(t, s, "UNAVAILABLE")
	p.Resume()
	drivertest.AwaitHealth(t, s, "<nil>")

	keys := input(p)
	keys.Subscription, keys.Reconnect.MaxAttempts = "absent", 2
	s = Source(keys)
	if err := s.Open(drivertest.Host(t, "in")); err != nil {
		t.Fatal(err)
	}
	drivertest.WantError(t, s.(driver.Checker).Check(t.Context(), ""), "permanent [pubsub:NOT_FOUND grpc:NOT_FOUND 4xx]")
	equal(t, fmt.Sprint(s.Run(t.Context(), drivertest.NewIntake())), "gave up after 2 failed connections: status NOT_FOUND: subscription projects/shop/subscriptions/absent")
}

func TestKeysThatStopTheStart(t *testing.T) {
	gcptest.Env(t)
	for keys, want := range map[settings.GCP]string{
		{Endpoint: "127.0.0.1:1"}:                                      "subscription needs gcp.project",
		{Project: "p", Endpoint: "http://127.0.0.1:1"}:                 "the endpoint must be HOST:PORT",
		{Project: "p", Endpoint: "127.0.0.1:1", CredentialsJSON: "{}"}: "credentials cannot be used with an emulator",
		{Project: "p", CredentialsJSON: "{}"}:                          "gcp.credentials_json is not the JSON key",
		{Project: "p", CredentialsFile: "absent.json"}:                 "gcp.credentials_file: open absent.json",
	} {
		if err := Source(settings.PubSubInput{Subscription: "relay", GCP: keys}).Open(drivertest.Host(t, "in")); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
