package socket_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/dtls"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/socket"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// pair joins a client to a listener through a free port.
func pair(t *testing.T, scheme, frame string, secure bool) drivertest.Pair {
	address, framing := rig.FreeAddress(t), settings.Framing{Frame: frame}
	keys, out := settings.SocketListen{Listen: address, Framing: framing}, settings.SocketOutput{Framing: framing}
	var options []auth.Option
	if secure {
		files := testkit.NewTLS(t)
		options, out.TLS = append(options, auth.TLS(*files.Server())), files.Client()
	}
	listen := map[string]func(settings.SocketListen, ...auth.Option) driver.Source{"tcp": socket.ListenTCP, "udp": socket.ListenUDP, "dtls": dtls.ListenUDP}[scheme]
	url := scheme + "://" + address
	return drivertest.Pair{
		Binary: frame != "newline",
		Source: func() driver.Source { return listen(keys, options...) },
		Destination: func() driver.Destination {
			if scheme == "tcp" {
				return socket.TCP(settings.TCP{URL: url, SocketOutput: out})
			}
			return map[string]func(settings.UDP) driver.Destination{"udp": socket.UDP, "dtls": dtls.UDP}[scheme](settings.UDP{URL: url, SocketOutput: out})
		},
	}
}

// The suite's test of shutdown restarts the listener, and so has the client connect again.
func TestSuite(t *testing.T) {
	for _, c := range []struct {
		scheme, frame string
		secure        bool
	}{{"tcp", "newline", false}, {"tcp", "raw", false}, {"tcp", "length", true}, {"udp", "newline", false}, {"udp", "raw", false}, {"dtls", "length", true}} {
		t.Run(c.scheme+" "+c.frame, func(t *testing.T) {
			drivertest.Run(t, func(t *testing.T) drivertest.Pair { return pair(t, c.scheme, c.frame, c.secure) })
		})
	}
}

func TestErrorTags(t *testing.T) {
	files, address := testkit.NewTLS(t), rig.FreeAddress(t)
	drivertest.Start(t, socket.ListenTCP(settings.SocketListen{Listen: address}, auth.TLS(*files.Server())), drivertest.NewIntake())
	closed := "tcp://" + rig.FreeAddress(t)
	for _, c := range []struct {
		keys       settings.TCP
		body, want string
	}{
		{settings.TCP{URL: closed}, "x", "transient [connect tcp:ECONNREFUSED]"},
		{settings.TCP{URL: closed}, "\n", "permanent [tcp:empty_body]"},
		{settings.TCP{URL: closed}, "a\nb", "permanent [tcp:newline_in_body]"},
		{
			settings.TCP{URL: closed, SocketOutput: settings.SocketOutput{Framing: settings.Framing{Frame: "length", LengthBytes: 1}}},
			strings.Repeat("x", 256), "permanent [tcp:frame_too_large]",
		},
		{settings.TCP{URL: "tls://" + address, SocketOutput: settings.SocketOutput{TLS: &settings.TLS{CAFile: files.CA}}}, "no certificate", "transient [connect]"},
	} {
		_, err := drivertest.Open(t, socket.TCP(c.keys)).Send(t.Context(), drivertest.Message(c.body))
		if err == nil {
			t.Errorf("%.20q was sent", c.body)
		} else if e := driver.Classify(err); fmt.Sprint(e.Class, e.Tags) != c.want {
			t.Errorf("%.20q: got %v %v (%v), want %s", c.body, e.Class, e.Tags, err, c.want)
		}
	}
}

// A peer that talks as it reads would have its connection reset by a plain close.
func TestPeerThatAnswersGetsAll(t *testing.T) {
	const size = 4 << 20
	for _, frame := range []string{"raw", "length"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		got := make(chan int64, 1)
		go func() {
			defer close(got)
			conn, err := listener.Accept()
			listener.Close()
			if err != nil {
				return
			}
			defer conn.Close()
			n, _ := io.Copy(io.Discard, io.TeeReader(conn, conn))
			got <- n
		}()
		d := drivertest.Open(t, socket.TCP(settings.TCP{URL: "tcp://" + listener.Addr().String(), SocketOutput: settings.SocketOutput{Framing: settings.Framing{Frame: frame}}}))
		if _, err := d.Send(t.Context(), drivertest.Message(strings.Repeat("x", size))); err != nil {
			t.Fatal(err)
		}
		d.Close()
		if <-got < size {
			t.Errorf("%s: the peer got only a part", frame)
		}
	}
}
