package admin

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

func TestWithoutATokenOnlyDirectLocalCallersPass(t *testing.T) {
	for _, c := range []struct {
		peer, header string
		want         bool
	}{
		{"127.0.0.1:1", "Accept", true}, {"[::1]:1", "Accept", true}, {"192.0.2.1:1", "Accept", false},
		{"127.0.0.1:1", "Origin", false}, {"127.0.0.1:1", "Forwarded", false}, {"127.0.0.1:1", "X-Forwarded-For", false},
		{"127.0.0.1:1", "Via", false}, {"127.0.0.1:1", "X-Real-Ip", false}, {"127.0.0.1:1", "X-Envoy-Internal", false},
	} {
		if got := local(&http.Request{RemoteAddr: c.peer, Host: "localhost:9090", Header: http.Header{c.header: {"x"}}}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	for host, want := range map[string]bool{"127.0.0.1:9090": true, "[::1]:9090": true, "localhost": true, "relay.example.com": false, "10.0.0.1:9090": false, "": false} {
		if got := local(&http.Request{RemoteAddr: "127.0.0.1:1", Host: host}); got != want {
			t.Errorf("the host %q: got %v", host, got)
		}
	}
}

func TestWithoutATokenOnlyThePortsOwnPagePasses(t *testing.T) {
	for _, c := range []struct {
		host, origin, site string
		want               bool
	}{
		{"localhost:9090", "", "same-origin", true},
		{"localhost:9090", "http://localhost:9090", "same-origin", true},
		{"localhost:9090", "http://localhost:9090", "", true},
		{"localhost:9090", "", "same-site", false},
		{"localhost:9090", "", "cross-site", false},
		{"localhost:9090", "null", "", false},
		{"localhost:9090", "http://localhost:3000", "", false},
		{"localhost:9090", "http://localhost:3000", "same-origin", false},
		{"rebound.example:9090", "http://rebound.example:9090", "same-origin", false},
	} {
		r := &http.Request{RemoteAddr: "127.0.0.1:1", Host: c.host, Header: http.Header{"Sec-Fetch-Site": {c.site}}}
		if c.origin != "" {
			r.Header.Set("Origin", c.origin)
		}
		if got := local(r); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAWrongMethodIsToldFromAWrongPath(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("POST /reload", http.NotFoundHandler())
	for path, want := range map[string][]string{"/reload": {"POST"}, "/absent": nil} {
		if got := methods(mux, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)); !slices.Equal(got, want) {
			t.Errorf("%s takes %q, want %q", path, got, want)
		}
	}
}
