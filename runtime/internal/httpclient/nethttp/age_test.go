package nethttp

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
)

func TestOldConnectionIsNotUsedAgain(t *testing.T) {
	p := NewPool(httpclient.Network{})
	l := p.take("http", "host")
	p.put(l)
	if p.take("http", "host") != l {
		t.Fatal("a new connection was not kept")
	}
	l.opened = l.opened.Add(-httpclient.MaxConnectionAge - 1)
	p.put(l)
	if p.take("http", "host") == l {
		t.Error("an old connection was kept")
	}
}
