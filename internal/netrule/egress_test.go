package netrule

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
)

func TestFirstMatchingRuleDecides(t *testing.T) {
	const open = "203.0.113.7"
	for _, c := range []struct {
		allow        string
		allowPrivate bool
		host, addrs  string
		want         error
	}{
		{"", false, "a.test", open + " 2001:db8::1 64:ff9b::cb00:7107 100.128.0.1", nil},
		{"", false, "a.test", "127.0.0.1 10.0.0.1 172.16.0.1 192.168.0.1 169.254.1.1 0.0.0.0 0.1.2.3 100.64.0.1 168.63.129.16 192.0.0.192 198.19.0.1 240.0.0.1 224.0.0.1 255.255.255.255", errPrivate},
		{"", false, "a.test", ":: ::1 fe80::1%eth0 fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b::7f00:1 64:ff9b:1::1", errPrivate},
		{"", true, "a.test", "127.0.0.1 10.0.0.1", nil},
		{"10.1.0.0/16 192.168.0.9", false, "a.test", "10.1.2.3 ::ffff:10.1.2.3 192.168.0.9", nil},
		{"10.1.0.0/16", true, "a.test", "10.2.0.1 " + open, errUnlisted},
		{"A.test", false, "a.TEST.", open, nil},
		{"a.test", false, "a.test", "10.0.0.1", errPrivate},
		{"a.test", true, "a.test", "10.0.0.1", nil},
		{"a.test", false, "b.a.test", open, errUnlisted},
		{"*.a.test", false, "c.b.a.test", open, nil},
		{"*.a.test", false, "a.test", open, errUnlisted},
		{"*.a.test", false, "nota.test", open, errUnlisted},
	} {
		rules := Egress{AllowPrivate: c.allowPrivate}
		for entry := range strings.FieldsSeq(c.allow) {
			if err := rules.Allow(entry); err != nil {
				t.Fatal(entry, err)
			}
		}
		for addr := range strings.FieldsSeq(c.addrs) {
			if got := rules.Check(c.host, netip.MustParseAddr(addr)); !errors.Is(got, c.want) {
				t.Errorf("allow %q, %s at %s: got %v, want %v", c.allow, c.host, addr, got, c.want)
			}
		}
	}
}

func TestEntriesThatCouldNeverMatchAreRefused(t *testing.T) {
	for _, entry := range []string{"", "*", "*.", ".a.test", "a.*.test", "https://a.test", "a.test:443", "10.0.0.0/33", "a.test b.test"} {
		if new(Egress).Allow(entry) == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}
