package outbound

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/driver/httpout"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A fakeNetwork resolves from a table, and leads every dial to one server on loopback.
type fakeNetwork struct {
	mu             sync.Mutex
	server         string
	looked, dialed []string
}

var zone = map[string]string{
	"open.test": "203.0.113.7", "inner.test": "10.0.0.1", "mixed.test": "10.0.0.1 203.0.113.9 203.0.113.7", "10.0.0.1": "10.0.0.1",
}

func (n *fakeNetwork) lookup(_ context.Context, _, name string) (addrs []netip.Addr, _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.looked = append(n.looked, name)
	if zone[name] == "" {
		return nil, errors.New("no such host")
	}
	for addr := range strings.FieldsSeq(zone[name]) {
		addrs = append(addrs, netip.MustParseAddr(addr))
	}
	return addrs, nil
}

func (n *fakeNetwork) dial(_ context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dialed = append(n.dialed, address)
	if address == "203.0.113.9:80" {
		return nil, errors.New("connection refused")
	}
	return net.Dial("tcp", n.server)
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		}
	}))
	defer server.Close()
	t.Setenv("HTTP_PROXY", "http://proxy.test")
	for _, c := range []struct{ url, allow, looked, dialed, failure string }{
		{"http://open.test/", "", "open.test", "203.0.113.7:80", ""},
		{"http://inner.test/", "", "inner.test", "", "permanent [egress]"},
		{"http://inner.test/", "10.0.0.0/8", "inner.test", "10.0.0.1:80", ""},
		{"http://mixed.test/", "", "mixed.test", "203.0.113.9:80 203.0.113.7:80", ""},
		{"http://open.test/?to=http://inner.test/", "", "open.test inner.test", "203.0.113.7:80", "permanent [egress]"},
		{"http://open.test/?to=http://10.0.0.1/", "", "open.test 10.0.0.1", "203.0.113.7:80", "permanent [egress]"},
		{"http://open.test/", "other.test", "", "", "permanent [egress]"},
		{"http://unknown.test/", "", "unknown.test", "", "transient [connect]"},
		{"ftp://open.test/", "", "", "", "permanent []"},
		{"", "", "", "", "permanent []"},
	} {
		n := &fakeNetwork{server: server.Listener.Addr().String()}
		fromBody := settings.Template{Func: func(dst []byte, m *message.Message) ([]byte, error) { return append(dst, m.Body()...), nil }}
		d := httpout.New(settings.HTTP{URL: fromBody}, guard{lookup: n.lookup, dial: n.dial}.option(settings.Egress{Allow: strings.Fields(c.allow)}))
		if err := d.Open((&host.Relay{Logger: slog.New(slog.DiscardHandler), Masker: new(secret.Masker), Registry: metric.Off, Work: t.Context()}).Part("destination", "out")); err != nil {
			t.Fatal(err)
		}
		failure := ""
		if _, err := d.Send(t.Context(), message.New([]byte(c.url))); err != nil {
			failure = fmt.Sprint(driver.Classify(err).Class, driver.Classify(err).Tags)
		}
		if looked, dialed := strings.Join(n.looked, " "), strings.Join(n.dialed, " "); looked != c.looked || dialed != c.dialed || failure != c.failure {
			t.Errorf("%+v: looked up %q, dialled %q, failed with %q", c, looked, dialed, failure)
		}
		d.Close()
	}
}
