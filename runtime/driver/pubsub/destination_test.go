package pubsub

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hikyakuc/hikyakuc/internal/testkit/gcptest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var bySubject = settings.Template{Func: func(dst []byte, m *message.Message) ([]byte, error) { return append(dst, m.Subject...), nil }}

func output(p *gcptest.PubSub) settings.PubSubOutput {
	return settings.PubSubOutput{Topic: settings.Template{Text: "events"}, GCP: account(p)}
}

// judged returns a server that refuses each publish for which judge, called one at a time, has a code.
func judged(t *testing.T, judge func(*pubsubpb.PublishRequest) codes.Code) *gcptest.PubSub {
	var mu sync.Mutex
	return gcptest.NewPubSub(t, grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		mu.Lock()
		defer mu.Unlock()
		if publish, ok := request.(*pubsubpb.PublishRequest); ok {
			if err := status.Error(judge(publish), "refused"); err != nil {
				return nil, err
			}
		}
		return handle(ctx, request)
	}))
}

// sendBatch sends bodies whose subject is what comes before a colon, and returns the first letter of each outcome.
func sendBatch(t *testing.T, keys settings.PubSubOutput, bodies ...string) (outcomes string) {
	msgs, errs := make([]*message.Message, len(bodies)), make([]error, len(bodies))
	for i, body := range bodies {
		msgs[i] = drivertest.Message(body)
		msgs[i].Subject = body[:max(0, strings.Index(body, ":"))]
	}
	drivertest.Open(t, Destination(keys)).(driver.BatchSender).SendBatch(t.Context(), msgs, errs)
	for _, err := range errs {
		if err == nil {
			outcomes += "."
		} else {
			outcomes += driver.Classify(err).Class.String()[:1]
		}
	}
	return outcomes
}

func TestMessagesWritten(t *testing.T) {
	p := gcptest.NewPubSub(t)
	send := func(keys settings.PubSubOutput, header message.Header) (string, map[string]string) {
		m := drivertest.Message("{}")
		m.Header = append(message.Header{{Name: "Idempotency-Key", Value: "k"}}, header...)
		reply, err := drivertest.Open(t, Destination(keys)).Send(t.Context(), m)
		if err != nil {
			t.Fatal(err)
		}
		got := p.Message(reply.Header.Get("Pubsub-Message-Id"))
		return fmt.Sprintf("%s %q %v", got.Data, got.OrderingKey, got.Attributes), got.Attributes
	}
	keys := output(p)
	got, _ := send(keys, message.Header{
		{Name: "Via", Value: "1"}, {Name: "Via", Value: "2"}, {Name: "Googclient_x", Value: "x"},
		{Name: "Long", Value: strings.Repeat("x", 1025)}, {Name: strings.Repeat("X", 257), Value: "x"}, {Name: "Odd", Value: "\xff"},
	})
	equal(t, got, `{} "" map[Idempotency-Key:k Via:1, 2 content-type:application/json subject:subject]`)

	keys.Key, keys.Body = bySubject, settings.Template{Text: "b"}
	keys.Headers = settings.Map[settings.Template]{{Name: "eventType", Value: settings.Template{Text: "a"}}, {Name: "subject", Value: settings.Template{Text: "own"}}}
	got, _ = send(keys, nil)
	equal(t, got, `b "subject" map[Idempotency-Key:k content-type:text/plain; charset=utf-8 eventType:a subject:own]`)

	var many message.Header
	for n := range 150 {
		many = many.Add("H"+strconv.Itoa(n), "x")
	}
	_, kept := send(keys, many)
	equal(t, fmt.Sprint(len(kept), kept["Idempotency-Key"], kept["eventType"], kept["content-type"]), "100katext/plain; charset=utf-8")
}

func TestTemplates(t *testing.T) {
	p := gcptest.NewPubSub(t)
	p.Create(&pubsubpb.Subscription{Name: "projects/other/subscriptions/s", Topic: "projects/other/topics/far"})
	keys := output(p)
	keys.Topic = bySubject
	equal(t, sendBatch(t, keys, "events:1", "absent:2", "projects/other/topics/far:3", "a/b:4", ":5"), ".p.pp")
	for _, m := range p.Messages() {
		if name, _, _ := strings.Cut(string(m.Data), ":"); !strings.HasSuffix(m.Topic, name) {
			t.Errorf("%s went to %s", m.Data, m.Topic)
		}
	}
	if err := drivertest.Open(t, Destination(keys)).(driver.Checker).Check(t.Context(), ""); err != nil {
		t.Error(err)
	}
	keys = output(p)
	keys.Key = bySubject
	equal(t, sendBatch(t, keys, strings.Repeat("k", 1024)+":", strings.Repeat("k", 1025)+":", "\xff:"), "...")
}

func TestLimitsOfACall(t *testing.T) {
	var calls []int
	p := judged(t, func(r *pubsubpb.PublishRequest) codes.Code {
		calls = append(calls, len(r.Messages))
		return codes.OK
	})
	equal(t, sendBatch(t, output(p), slices.Repeat([]string{"x"}, 2001)...), strings.Repeat(".", 2001))
	large := strings.Repeat("x", 4_000_000)
	equal(t, sendBatch(t, output(p), large, large, large+large+large, large), "..p.")
	equal(t, fmt.Sprint(calls), "[1000 1000 1 2 1]")
	drivertest.WantError(t, drivertest.Deliver(t, drivertest.Open(t, Destination(output(p))), large+large+large), "permanent [pubsub:MESSAGE_TOO_LARGE 4xx]")
}

func TestPartlyRefusedBatch(t *testing.T) {
	p := judged(t, func(r *pubsubpb.PublishRequest) (code codes.Code) {
		for _, m := range r.Messages {
			switch body := string(m.Data); {
			case m.OrderingKey != r.Messages[0].OrderingKey:
				t.Error("a call has two ordering keys")
			case strings.HasSuffix(body, "invalid"):
				return codes.InvalidArgument
			case strings.HasSuffix(body, "busy"):
				code = codes.Unavailable
			}
		}
		return code
	})
	keys := output(p)
	keys.Key = bySubject
	equal(t, sendBatch(t, keys, "a:1", "a:invalid", "a:2", "a:3", "b:invalid", "b:busy", "b:1", "b:2", "c:1", ":invalid", ":busy", ":1"), ".p..pttt.pt.")
	taken := map[string]string{}
	for _, m := range p.Messages() {
		taken[m.OrderingKey] += string(m.Data) + ";"
	}
	equal(t, fmt.Sprint(taken), "map[::1; a:a:1;a:2;a:3; c:c:1;]")
}

func TestErrors(t *testing.T) {
	var answer, calls atomic.Uint32
	p := judged(t, func(*pubsubpb.PublishRequest) codes.Code {
		calls.Add(1)
		return codes.Code(answer.Load())
	})
	d := drivertest.Open(t, Destination(output(p)))
	for code, want := range map[codes.Code]string{
		codes.Unavailable:       "transient [pubsub:UNAVAILABLE grpc:UNAVAILABLE 5xx]",
		codes.DataLoss:          "transient [pubsub:DATA_LOSS grpc:DATA_LOSS 5xx]",
		codes.Canceled:          "transient [pubsub:CANCELLED grpc:CANCELLED]",
		codes.ResourceExhausted: "rate_limited [pubsub:RESOURCE_EXHAUSTED grpc:RESOURCE_EXHAUSTED]",
		codes.DeadlineExceeded:  "timeout [pubsub:DEADLINE_EXCEEDED grpc:DEADLINE_EXCEEDED]",
		codes.PermissionDenied:  "permanent [pubsub:PERMISSION_DENIED grpc:PERMISSION_DENIED 4xx]",
	} {
		answer.Store(uint32(code))
		drivertest.WantError(t, drivertest.Deliver(t, d, "x"), want)
		if calls.Swap(0) != 1 {
			t.Errorf("%v was retried", code)
		}
	}
	keys := output(p)
	keys.Topic.Text = "absent"
	drivertest.WantRefusal(t, drivertest.Open(t, Destination(keys)).(driver.Checker).Check(t.Context(), ""), "[pubsub:NOT_FOUND grpc:NOT_FOUND 4xx]")
	p.Stop()
	drivertest.WantError(t, drivertest.Deliver(t, drivertest.Open(t, Destination(keys)), "x"), "transient [pubsub:UNAVAILABLE grpc:UNAVAILABLE 5xx connect]")
}
