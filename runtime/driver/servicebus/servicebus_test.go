package servicebus

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"

	"github.com/hikyakuc/hikyakuc/internal/testkit/azuretest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var quickly = settings.Reconnect{Backoff: 1e7, MaxBackoff: 1e8}

func account(s *azuretest.Server) settings.Azure {
	return settings.Azure{ConnectionString: s.ConnectionString()}
}

// bySubject renders a message's subject.
var bySubject = settings.Template{Func: func(dst []byte, m *message.Message) ([]byte, error) { return append(dst, m.Subject...), nil }}

func pair(in settings.ServiceBusInput, out settings.ServiceBusOutput) drivertest.Pair {
	in.Reconnect, out.Azure = quickly, in.Azure
	return drivertest.Pair{
		Source:      func() driver.Source { return Source(in, nil) },
		Destination: func() driver.Destination { return Destination(out, nil) },
		Redelivers:  true, Headers: true, ID: true, Binary: true, Servers: []string{"azuretest"},
		Broker: &drivertest.Broker{Type: "servicebus", TooLarge: 2 << 20},
	}
}

func TestSuite(t *testing.T) {
	t.Run("queue", func(t *testing.T) {
		drivertest.Run(t, func(t *testing.T) drivertest.Pair {
			s := azuretest.Start(t)
			s.AddQueue("q")
			p := pair(settings.ServiceBusInput{Azure: account(s), Queue: "q"}, settings.ServiceBusOutput{Queue: "q"})
			p.Interrupt = s.Restart
			return p
		})
	})
	t.Run("subscription with sessions", func(t *testing.T) {
		drivertest.Run(t, func(t *testing.T) drivertest.Pair {
			s := azuretest.Start(t)
			s.AddQueue("t/Subscriptions/s").Sessions = true
			p := pair(settings.ServiceBusInput{Azure: account(s), Topic: "t", Subscription: "s"}, settings.ServiceBusOutput{Topic: "t", GroupID: bySubject})
			p.Interrupt = s.Restart
			return p
		})
	})
}

// TestAzure needs an empty queue named hikyakuc-test, with or without sessions.
func TestAzure(t *testing.T) {
	keys := settings.Azure{ConnectionString: os.Getenv("HIKYAKUC_SERVICEBUS")}
	if keys.ConnectionString == "" {
		t.Skip("HIKYAKUC_SERVICEBUS has no connection string")
	}
	drivertest.Run(t, func(*testing.T) drivertest.Pair {
		return pair(settings.ServiceBusInput{Azure: keys, Queue: "hikyakuc-test"}, settings.ServiceBusOutput{Queue: "hikyakuc-test", GroupID: bySubject})
	})
}

func TestNamespaceIsDialledWithTLS(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	first := make(chan byte, 1)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			var b [1]byte
			_, _ = conn.Read(b[:])
			first <- b[0]
			conn.Close()
		}
	}()
	keys := settings.Azure{Namespace: listener.Addr().String(), ClientID: "relay"}
	d := drivertest.Open(t, Destination(settings.ServiceBusOutput{Azure: keys, Queue: "q"}, func(got settings.Azure) (azcore.TokenCredential, error) {
		if got != keys {
			t.Errorf("signed in with %v", got)
		}
		return new(fake.TokenCredential), nil
	}))
	drivertest.WantError(t, drivertest.Deliver(t, d, "a"), "transient [servicebus:connlost connect]")
	if b := <-first; b != 0x16 {
		t.Errorf("the first byte is %#x, which starts no handshake", b)
	}
}

func TestRefusals(t *testing.T) {
	s := azuretest.Start(t)
	s.AddQueue("q")
	stranger := settings.Azure{ConnectionString: strings.Replace(s.ConnectionString(), "=relay", "=other", 1)}
	for want, keys := range map[string]settings.ServiceBusOutput{
		"permanent [servicebus:not-found servicebus:notfound]": {Azure: account(s), Queue: "missing"},
		"permanent [servicebus:unauthorized]":                  {Azure: stranger, Queue: "q"},
	} {
		d := drivertest.Open(t, Destination(keys, nil))
		drivertest.WantRefusal(t, drivertest.Deliver(t, d, "a"), strings.TrimPrefix(want, "permanent "))
		drivertest.WantError(t, d.(driver.Checker).Check(t.Context(), ""), want)

		source := Source(settings.ServiceBusInput{Azure: keys.Azure, Queue: keys.Queue, Reconnect: settings.Reconnect{Backoff: 1, MaxAttempts: 2}}, nil)
		if err := source.Open(drivertest.Host(t, "in")); err != nil {
			t.Fatal(err)
		}
		drivertest.WantError(t, source.(driver.Checker).Check(t.Context(), ""), want)
		ctx, cancel := context.WithTimeout(t.Context(), drivertest.Patience)
		if err := source.Run(ctx, drivertest.NewIntake()); !strings.Contains(fmt.Sprint(err), "gave up after 2") {
			t.Errorf("the source ended with %v", err)
		}
		cancel()
	}
}

func TestBadConnectionStringStopsTheStartAndStaysSecret(t *testing.T) {
	for _, text := range []string{"private", "Endpoint=sb://127.0.0.1;SharedAccessKey=private", "Endpoint=sb://127.0.0.1;private"} {
		err := Destination(settings.ServiceBusOutput{Azure: settings.Azure{ConnectionString: text}, Queue: "q"}, nil).Open(drivertest.Host(t, "out"))
		if err == nil || strings.Contains(err.Error(), "private") || !strings.HasPrefix(err.Error(), "azure: connection_string") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
