package scalar

import (
	"testing"
	"time"
)

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "500ms": 500 * time.Millisecond, "7d": 168 * time.Hour, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour,
	} {
		if got, err := Duration(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "5", "-1s", "d", "1d-1h", "1h1d", "999999d", "5 s", "1d2d"} {
		if got, err := Duration(text); err == nil {
			t.Errorf("%q: accepted as %v", text, got)
		}
	}
}

func TestSize(t *testing.T) {
	for text, want := range map[string]int64{"512": 512, "8KiB": 8192, "10MB": 1e7, "1m": 1 << 20, "1.5 kb": 1500, "2G": 2 << 30} {
		if got, err := Size(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1", "1tb", "kb", "1,5mb", "0.1", "1e30", "1bk"} {
		if got, err := Size(text); err == nil {
			t.Errorf("%q: accepted as %v", text, got)
		}
	}
}

func TestAddressesAndURLs(t *testing.T) {
	for text, want := range map[string]bool{":80": true, "[::1]:0": true, "a.b:1": true, "80": false, "a:": false, "::1:80": false, "http://a:80": false} {
		if err := Address(text); (err == nil) != want {
			t.Errorf("address %q: %v", text, err)
		}
	}
	for text, want := range map[string]bool{"http://a": true, "HTTP://a:1/x": true, "ftp://a": false, "http://a:/": false, "http:///x": false, "a/b": false} {
		if err := URL(text, []string{"http"}); (err == nil) != want {
			t.Errorf("URL %q: %v", text, err)
		}
	}
}

func TestNATSTakesAListOfURLs(t *testing.T) {
	for text, want := range map[string]bool{
		"nats://a:1,nats://b:2": true, "nats://u:p@a, tls://b": true, "ws://a,ws://b": true,
		"nats://a,b": false, "nats://a,": false, "nats://a,http://b": false, "nats://a,ws://b": false,
	} {
		if err := URL(text, []string{"nats", "tls", "ws"}); (err == nil) != want {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestLeadingZerosAreDecimal(t *testing.T) {
	if n, err := Int("010", 0, 100); n != 10 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
}
