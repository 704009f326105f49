package ws

import (
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestListenerDropsAMessageThatIsCutShort(t *testing.T) {
	address, in := rig.FreeAddress(t), drivertest.NewIntake()
	drivertest.Start(t, Listen(settings.WebListen{Listen: address}), in)
	const mask = "\x00\x00\x00\x00"
	for _, frames := range []string{"\x01\x83" + mask + "cut", "\x81\x85" + mask, "\x81\x85" + mask + "whole"} {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: relay\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n",
			"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")
		_, _ = conn.Read(make([]byte, 1))
		fmt.Fprint(conn, frames)
		_ = conn.(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, conn) // until the listener has done with it
		conn.Close()
	}
	if got := in.Next(t).Body(); string(got) != "whole" {
		t.Errorf("got %q", got)
	}
}

func TestSubscriberDropsAMessageThatIsCutShort(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		accept := sha1.Sum([]byte(r.Header.Get("Sec-Websocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: ",
			base64.StdEncoding.EncodeToString(accept[:]), "\r\n\r\n\x81\x05whole\x01\x03cut")
	}))
	defer server.Close()
	in := drivertest.NewIntake()
	defer drivertest.Start(t, Subscribe(settings.WSSubscribe{URL: "ws://" + server.Listener.Addr().String(), Reconnect: settings.Reconnect{Backoff: 20 * time.Millisecond}}), in)()
	for range 2 {
		if got := in.Next(t).Body(); string(got) != "whole" {
			t.Errorf("got %q", got)
		}
	}
}
