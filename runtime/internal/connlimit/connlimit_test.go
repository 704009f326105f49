package connlimit

import (
	"io"
	"log/slog"
	"net"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

func TestNewCallerReplacesAnIdleOneAndNeverABusyOne(t *testing.T) {
	l, err := New(3).Listen(&host.Host{Relay: new(host.Relay), Log: slog.New(slog.DiscardHandler)}, "127.0.0.1:0")
	testkit.Must(t, err)
	defer l.Close()
	call := func() *Conn {
		caller, err := net.Dial("tcp", l.Addr().String())
		testkit.Must(t, err)
		t.Cleanup(func() { caller.Close() })
		conn, err := l.Accept()
		testkit.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		c := Of(conn.LocalAddr())
		c.Busy()
		return c
	}
	isOpen := func(c *Conn) bool {
		_, err := c.Write([]byte("x"))
		return err == nil
	}
	busy, newer, older := call(), call(), call()
	older.Idle()
	newer.Idle()
	call()
	if !isOpen(busy) || !isOpen(newer) || isOpen(older) {
		t.Fatal("the connection that was idle longest is not the one that was closed")
	}
	newer.Busy()
	newer.Stream()
	go io.Copy(io.Discard, struct{ io.Reader }{newer}) //nolint:errcheck // it ends with the connection
	call()
	if !isOpen(busy) || isOpen(newer) {
		t.Error("a silent stream kept its place")
	}
}
