package auth

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func open(t *testing.T, options ...Option) *Guard {
	t.Helper()
	g, err := Open(nil, options...)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestIPAllowBelievesOnlyTrustedProxies(t *testing.T) {
	g := open(t, IPAllow([]string{"192.0.2.0/24", "fe80::1", "::ffff:203.0.113.7", "10.0.0.9"}, []string{"10.0.0.0/8"}))
	for _, c := range []struct {
		peer      string
		forwarded []string
		pass      bool
	}{
		{"192.0.2.1:1", nil, true},
		{"[::ffff:192.0.2.1]:1", nil, true},
		{"[fe80::1%eth0]:1", nil, true},
		{"203.0.113.7:1", nil, true},
		{"192.0.2.1:1", []string{"198.51.100.1"}, true},
		{"198.51.100.1:1", []string{"192.0.2.1"}, false},
		{"10.0.0.1:1", nil, false},
		{"10.0.0.1:1", []string{"192.0.2.1"}, true},
		{"10.0.0.1:1", []string{"junk, 192.0.2.1:80 , 10.0.0.2"}, true},
		{"10.0.0.1:1", []string{"192.0.2.1", "10.0.0.2"}, true},
		{"10.0.0.1:1", []string{"192.0.2.1, 198.51.100.1"}, false},
		{"10.0.0.1:1", []string{"192.0.2.1", "198.51.100.1"}, false},
		{"10.0.0.1:1", []string{"10.0.0.9"}, true},
		{"10.0.0.9:1", []string{"192.0.2.1, unknown"}, false},
		{"10.0.0.9:1", []string{"192.0.2.1,"}, false},
	} {
		r := Request{RemoteAddr: c.peer}
		for _, text := range c.forwarded {
			r.Header = r.Header.Add("X-Forwarded-For", text)
		}
		if _, err := g.Admit(r); c.pass != (err == nil) {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestBearerNeedsTheExactSchemeAndToken(t *testing.T) {
	g := open(t, Bearer(settings.BearerAuth{Tokens: []string{"one", "two", ""}}))
	for text, pass := range map[string]bool{"Bearer one": true, "Bearer two": true, "bearer one": false, "one": false, "Bearer on": false, "Bearer ": false} {
		if _, err := g.Admit(Request{Header: message.Header{{Name: "Authorization", Value: text}}}); pass != (err == nil) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAPIKeyIsFoundAndRemoved(t *testing.T) {
	g := open(t, APIKey(settings.APIKeyAuth{Keys: []string{"a b"}, Header: "x-key", Query: "key"}))
	r := Request{Query: "z=%41&k%65y=a+b&a&key=again"}
	if _, err := g.Admit(r); err != nil {
		t.Error(err)
	}
	r.Header = r.Header.Add("X-Key", "wrong")
	if _, err := g.Admit(r); err == nil {
		t.Error("the query outranks the header")
	}
	g.Strip(&r)
	if r.Query != "z=%41&a" || len(r.Header) > 0 {
		t.Errorf("left: %+v", r)
	}
}

func TestTLSIsOffOnlyWhenToldTo(t *testing.T) {
	if _, err := Open(nil, TLS(settings.TLS{})); err == nil {
		t.Error("empty paths are accepted")
	}
	if open(t, TLS(settings.TLS{Enabled: new(false)})).TLS != nil {
		t.Error("TLS is on")
	}
}
