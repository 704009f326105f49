package httpfast

import (
	"net"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
)

func TestOldConnectionIsNotUsedAgain(t *testing.T) {
	ours, theirs := net.Pipe()
	defer theirs.Close()
	pool, c := new(transport), newConn(ours, ours)
	pool.put(c)
	if pool.take() != c {
		t.Fatal("a new connection was not kept")
	}
	c.opened = c.opened.Add(-httpclient.MaxConnectionAge - 1)
	pool.put(c)
	if pool.take() != nil {
		t.Error("an old connection was kept")
	}
}
