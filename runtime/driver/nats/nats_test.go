package nats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/natstest"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/natsconn"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func input(n settings.NATS) settings.NATSInput {
	s := settings.NATSInput{NATS: n, Subject: "events.*"}
	s.Reconnect = settings.Reconnect{Backoff: 10 * time.Millisecond, MaxBackoff: 100 * time.Millisecond}
	return s
}

func output(n settings.NATS, subject string) driver.Destination {
	return New(settings.NATSOutput{NATS: n, Subject: settings.Template{Text: subject}})
}

func start(t *testing.T, s settings.NATSInput, in *drivertest.Intake) (stop func()) {
	source := Subscribe(s)
	stop = drivertest.Start(t, source, in)
	drivertest.AwaitHealth(t, source, "<nil>")
	return stop
}

func TestSuite(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		s := natstest.Start(t, server.Options{})
		return drivertest.Pair{
			Source:      func() driver.Source { return Subscribe(input(settings.NATS{URL: s.URL})) },
			Destination: func() driver.Destination { return output(settings.NATS{URL: s.URL}, "events.a") },
			Interrupt:   func() { s.Stop(); s.Resume() },
			Headers:     true, ID: true, Binary: true, Servers: []string{"nats-server"},
			Broker: &drivertest.Broker{Type: "nats", TooLarge: 2 << 20},
		}
	})
}

func TestEnvelope(t *testing.T) {
	s, in := natstest.Start(t, server.Options{}), drivertest.NewIntake()
	start(t, input(settings.NATS{URL: s.URL}), in)
	testkit.Must(t, s.Client().Conn().PublishMsg(&nats.Msg{Subject: "events.a", Reply: "back", Header: nats.Header{"Nats-Msg-Id": {"7"}, "traceparent": {"p"}}}))
	a := in.Next(t)
	if reply, _ := a.Attributes.Get("nats.reply"); a.ID() != "7" || a.Subject != "events.a" || reply.Text() != "back" || a.Header.Get("Traceparent") != "p" {
		t.Errorf("got %+v", a.Message)
	}
	to := settings.NATSOutput{Subject: settings.Template{Text: "b"}}
	to.Headers = settings.Map[settings.Template]{{Name: "tenant_id", Value: settings.Template{Text: "x"}}, {Name: "Nats-TTL", Value: settings.Template{Text: "1m"}}}
	msg, err := natsconn.NewEncoder(drivertest.Host(t, "out"), &to).Encode(a.Message)
	testkit.Must(t, err)
	if got := fmt.Sprint(msg.Header); got != "map[Content-Type:[text/plain; charset=utf-8] Nats-Msg-Id:[7] Nats-TTL:[1m] tenant_id:[x] traceparent:[p]]" {
		t.Errorf("got %s", got)
	}
}

func TestLoginsAndFailover(t *testing.T) {
	files := testkit.NewTLS(t)
	config, err := tlsconf.Server(files.Server())
	testkit.Must(t, err)
	gone := natstest.Start(t, server.Options{})
	secured := natstest.Start(t, server.Options{TLSConfig: config, TLSTimeout: 10, Username: "relay", Password: "right"})
	web := natstest.Start(t, server.Options{Authorization: "right", Websocket: server.WebsocketOpts{Host: "127.0.0.1", Port: -1, NoTLS: true}})
	gone.Stop()
	for _, n := range []settings.NATS{
		{URL: gone.URL + "," + secured.URL, TLS: files.Client(), Username: "relay", Password: "right"},
		{URL: web.WebsocketURL(), Token: "right"},
	} {
		from, in := input(n), drivertest.NewIntake()
		from.URL, from.FailoverURLs = gone.URL, []string{n.URL}
		start(t, from, in)
		testkit.Must(t, drivertest.Deliver(t, drivertest.Open(t, output(n, "events.a")), "a"))
		in.Next(t)
		n.URL, n.Password, n.Token = strings.TrimPrefix(n.URL, gone.URL+","), "", ""
		out := drivertest.Open(t, output(n, "events.a"))
		err := drivertest.Deliver(t, out, "a")
		// The server may hang up before its refusal has been read, and the relay then tries again.
		for try := 0; try < 10 && (errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)); try++ {
			err = drivertest.Deliver(t, out, "a")
		}
		drivertest.WantRefusal(t, err, "[nats:authorization]")
	}
}

// The first connection goes silent, as behind a proxy that has stopped forwarding it.
func TestSilentConnectionIsReplaced(t *testing.T) {
	s := natstest.Start(t, server.Options{})
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer proxy.Close()
	replies := make(chan net.Conn, 8)
	go func() {
		for {
			client, err := proxy.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "nats://"))
			if err != nil {
				return
			}
			replies <- upstream
			go func() { _, _ = io.Copy(upstream, client) }()
			go func() { _, _ = io.Copy(client, upstream) }()
		}
	}()
	out := drivertest.Open(t, output(settings.NATS{URL: "nats://" + proxy.Addr().String()}, "a"))
	testkit.Must(t, drivertest.Deliver(t, out, "a"))
	testkit.Must(t, (<-replies).SetReadDeadline(time.Now()))
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := out.Send(ctx, drivertest.Message("a"))
		cancel()
		drivertest.WantError(t, err, "timeout []")
	}
	testkit.Must(t, drivertest.Deliver(t, out, "a"))
}

func TestRefusals(t *testing.T) {
	deny := &server.SubjectPermission{Deny: []string{"closed.*"}}
	s := natstest.Start(t, server.Options{MaxPayload: 1000, Users: []*server.User{
		{Username: "relay", Password: "right", Permissions: &server.Permissions{Publish: deny, Subscribe: deny}},
	}})
	n := settings.NATS{URL: s.URL, Username: "relay", Password: "right"}
	out := drivertest.Open(t, New(settings.NATSOutput{NATS: n, Subject: settings.Template{
		Func: func(dst []byte, m *message.Message) ([]byte, error) { return append(dst, m.Body()...), nil },
	}}))
	var senders sync.WaitGroup
	for i := range 50 {
		senders.Go(func() {
			drivertest.WantError(t, drivertest.Deliver(t, out, fmt.Sprint("closed.", i%5)), "permanent [nats:permissions]")
		})
		senders.Go(func() {
			if err := drivertest.Deliver(t, out, "open"); err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	drivertest.WantError(t, drivertest.Deliver(t, out, strings.Repeat("x", 1001)), "permanent [nats:max_payload]")
	for _, subject := range []string{"a b", "a..b", "a.*", "$JS.API.INFO", strings.Repeat("x", 5000)} {
		drivertest.WantError(t, drivertest.Deliver(t, out, subject), "permanent [template]")
	}
	from := input(n)
	from.Subject = "closed.a"
	source := Subscribe(from)
	drivertest.Start(t, source, drivertest.NewIntake())
	drivertest.AwaitHealth(t, source, "Permissions Violation")
}

func TestBacklogIsBoundedAndOutlivesAStop(t *testing.T) {
	s, in := natstest.Start(t, server.Options{}), &drivertest.Intake{Arrivals: make(chan drivertest.Arrival)}
	from := input(settings.NATS{URL: s.URL})
	from.Prefetch, from.Queue = 10, "relays"
	source := Subscribe(from)
	testkit.Must(t, source.Open(drivertest.Host(t, "in")))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		defer close(in.Arrivals)
		if err := source.Run(ctx, in); err != nil {
			t.Error(err)
		}
	}()
	drivertest.AwaitHealth(t, source, "<nil>")
	out := drivertest.Open(t, output(from.NATS, "events.a"))
	for range 50 {
		testkit.Must(t, drivertest.Deliver(t, out, "a"))
	}
	stop()
	testkit.Eventually(t, "the source to hang up", func() bool { return s.NumClients() == 1 })
	got := 0
	for range in.Arrivals {
		got++
	}
	if got != 10 && got != 11 { // one may have been in hand
		t.Errorf("%d messages arrived", got)
	}
}
