package grpc

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/protoset"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/prototest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// relayKeys let the suite's bodies through the Relay service.
func relayKeys(url string, tls *settings.TLS) settings.GRPC {
	wrap := func(dst []byte, m *message.Message) ([]byte, error) {
		return fmt.Appendf(dst, `{"body":%q,"content_type":%q}`, base64.StdEncoding.EncodeToString(m.Body()), m.ContentType()), nil
	}
	return settings.GRPC{
		GRPCMethod: settings.GRPCMethod{URL: url, Method: "/" + protoset.Relay + "/Send", TLS: tls},
		Payload:    settings.Payload{Body: settings.Template{Func: wrap}},
	}
}

// The suite's test of shutdown restarts the listener, and so has the client connect again.
func TestSuite(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		files, address := testkit.NewTLS(t), rig.FreeAddress(t)
		return drivertest.Pair{
			Answers: true, Headers: true, ID: true, Binary: true,
			Source: func() driver.Source {
				return Listen(settings.GRPCListen{Listen: address}, "", auth.TLS(*files.Server()))
			},
			Destination: func() driver.Destination { return New(relayKeys("grpcs://"+address, files.Client()), "") },
		}
	})
}

// serve runs the shop, which settles each message as its function says.
func serve(t *testing.T, outcome func(*message.Message) driver.Outcome, options ...auth.Option) (method func(string) settings.GRPCMethod) {
	address, in := rig.FreeAddress(t), drivertest.NewIntake()
	in.Source.Respond = new(settings.Respond)
	drivertest.Start(t, Listen(settings.GRPCListen{Listen: address, Services: []string{"shop.Orders"}}, prototest.Shop(t), options...), in)
	go func() {
		for {
			select {
			case a := <-in.Arrivals:
				a.Settle(outcome(a.Message))
			case <-t.Context().Done():
				return
			}
		}
	}()
	return func(name string) settings.GRPCMethod {
		return settings.GRPCMethod{URL: "grpc://" + address, Method: "/shop." + name}
	}
}

func reply(body string) driver.Outcome {
	return driver.Outcome{Status: driver.Delivered, Reply: &driver.Reply{Body: []byte(body), Header: message.Header{{Name: "X-Trace-Bin", Value: "AAE="}}}}
}

func TestShapesThroughReflection(t *testing.T) {
	method := serve(t, func(m *message.Message) driver.Outcome {
		if strings.HasSuffix(m.Subject, "Watch") {
			return reply("{\"total\": 1}\n{\"total\": 2}\n")
		}
		return reply(m.BodyText())
	})
	const order = `{"orderId":"a","total":0}`
	for name, want := range map[string]string{
		"One": order, "Upload": order, "Chat": "[" + order + "]", "Watch": `[{"orderId":"","total":1},{"orderId":"","total":2}]`,
	} {
		m := drivertest.Message(`{"order_id": "a", "unknown": 1}`)
		r, err := drivertest.Open(t, New(settings.GRPC{GRPCMethod: method("Orders/" + name)}, "")).Send(t.Context(), m)
		if err != nil {
			t.Fatal(name, err)
		}
		if string(r.Body) != want || r.Header.Get("Hikyaku-Status") != "delivered" || !strings.HasPrefix(r.Header.Get("Hikyaku-Id"), m.ID()) ||
			name != "Chat" && r.Header.Get("X-Trace-Bin") != "AAE=" {
			t.Errorf("%s: got %s with %v", name, r.Body, r.Header)
		}
	}
}

func TestPartOfAReplyIsNeverPassedOffAsAll(t *testing.T) {
	method := serve(t, func(m *message.Message) driver.Outcome {
		if strings.HasSuffix(m.Subject, "Watch") {
			return reply(strings.Repeat(`{"orderId":"`+strings.Repeat("x", maxReply/4)+"\"}\n", 4))
		}
		return driver.Outcome{Status: driver.Delivered, Reply: &driver.Reply{Dropped: true}}
	})
	send := func(name string) (*driver.Reply, error) {
		return drivertest.Open(t, New(settings.GRPC{GRPCMethod: method("Orders/" + name)}, "")).Send(t.Context(), drivertest.Message("{}"))
	}
	if r, err := send("Watch"); err != nil || !r.Dropped || r.Body != nil {
		t.Errorf("a stream over the limit: error %v, or the reply was not dropped", err)
	}
	if _, err := send("One"); err == nil || driver.Classify(err).Tags[0] != "grpc:INTERNAL" {
		t.Errorf("the caller of a dropped reply got %v", err)
	}
}

func TestBatchIsOneStream(t *testing.T) {
	ids := make(chan string, 10)
	method := serve(t, func(m *message.Message) driver.Outcome {
		ids <- m.ID()
		return reply("")
	})
	errs, d := make([]error, 3), drivertest.Open(t, New(settings.GRPC{GRPCMethod: method("Orders/Upload")}, prototest.Shop(t)))
	d.(driver.BatchSender).SendBatch(t.Context(), []*message.Message{drivertest.Message("{}"), drivertest.Message("[]"), drivertest.Message("")}, errs)
	if errs[0] != nil || errs[2] != nil || errs[1] == nil || len(ids) != 2 {
		t.Fatalf("%d arrived, with the errors %v", len(ids), errs)
	}
	if first, second := <-ids, <-ids; !strings.HasPrefix(first, "batch-") || second != strings.TrimSuffix(first, "-0")+"-1" {
		t.Errorf("the ids are %s and %s", first, second)
	}
}

func TestErrorTags(t *testing.T) {
	method := serve(t, func(m *message.Message) driver.Outcome {
		if strings.Contains(m.BodyText(), "dead") {
			return driver.Outcome{Status: driver.DeadLettered}
		}
		return reply("not JSON")
	})
	locked := serve(t, nil, auth.Bearer(settings.BearerAuth{Tokens: []string{"right"}}))
	for _, c := range []struct {
		method     settings.GRPCMethod
		body, want string
	}{
		{method("Orders/One"), `{"orderId":"dead"}`, "transient [grpc:UNAVAILABLE 5xx]"},
		{method("Orders/One"), `{}`, "transient [grpc:INTERNAL 5xx]"},
		{method("Orders/One"), `{"total":"x"}`, "permanent []"},
		{method("Orders/Absent"), `{}`, "permanent []"},
		{method("Absent/One"), `{}`, "permanent [grpc:NOT_FOUND 4xx]"},
		{locked("Orders/One"), `{}`, "permanent [grpc:UNAUTHENTICATED 4xx]"},
		{settings.GRPCMethod{URL: "grpc://" + rig.FreeAddress(t), Method: "a.B/C"}, `{}`, "transient [grpc:UNAVAILABLE 5xx connect]"},
	} {
		_, err := drivertest.Open(t, New(settings.GRPC{GRPCMethod: c.method}, "")).Send(t.Context(), drivertest.Message(c.body))
		if e := driver.Classify(err); err == nil || fmt.Sprint(e.Class, e.Tags) != c.want {
			t.Errorf("%s %s: got %v %v (%v), want %s", c.method.Method, c.body, e.Class, e.Tags, err, c.want)
		}
	}
}

func TestFullRelayAsksForAPause(t *testing.T) {
	address := rig.FreeAddress(t)
	drivertest.Start(t, Listen(settings.GRPCListen{Listen: address}, ""), new(drivertest.Intake))
	_, err := drivertest.Open(t, New(relayKeys("grpc://"+address, nil), "")).Send(t.Context(), drivertest.Message("x"))
	if e := driver.Classify(err); e.Class != driver.RateLimited || e.RetryAfter != time.Second {
		t.Errorf("got %+v", e)
	}
}

func TestSubscriberCallsAgain(t *testing.T) {
	method := serve(t, func(m *message.Message) driver.Outcome {
		return reply(`[{"orderId": "` + strings.Repeat("x", 100) + `"}, {"orderId": "` + m.Header.Get("X-Tenant") + `"}, ` + m.BodyText() + "]")
	})
	in := drivertest.NewIntake()
	in.Source.MaxBodyBytes = 100
	drivertest.Start(t, Subscribe(settings.GRPCSubscribe{
		GRPCMethod: method("Orders/Watch"), Body: `{"total": 7}`, Headers: settings.Map[string]{{Name: "X-Tenant", Value: "t"}},
		Reconnect: settings.Reconnect{Backoff: 10 * time.Millisecond},
	}, ""), in)
	for _, want := range slices.Repeat([]string{`{"orderId":"t","total":0}`, `{"orderId":"","total":7}`}, 2) {
		if a := in.Next(t); a.BodyText() != want || a.Subject != "/shop.Orders/Watch" || a.Header.Get("Hikyaku-Status") == "" {
			t.Errorf("got %s from %s with %v, want %s", a.Body(), a.Subject, a.Header, want)
		}
	}
}
