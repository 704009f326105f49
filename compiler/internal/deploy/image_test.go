package deploy

import (
	"crypto/x509"
	"encoding/pem"
	"maps"
	"slices"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler/internal/report"
)

func TestOnlyReachablePortsAreExposed(t *testing.T) {
	r := Relay{Surface: &report.Surface{Ports: []report.Port{
		{Number: 8080, Protocol: "tcp"}, {Number: 514, Protocol: "udp"}, {Number: 81, Protocol: "tcp", Loopback: true}, {Protocol: "tcp"},
	}}}
	c := r.config(nil, nil)
	if got := slices.Sorted(maps.Keys(c.ExposedPorts)); !slices.Equal(got, []string{"514/udp", "8080/tcp"}) {
		t.Errorf("ports: %q", got)
	}
	if c.Healthcheck != nil {
		t.Error("there is a health check, and no admin API to answer it")
	}
}

func TestRootsAreAuthorities(t *testing.T) {
	var names []string
	for block, rest := pem.Decode(roots()); block != nil; block, rest = pem.Decode(rest) {
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, cert.Subject.CommonName)
	}
	if len(names) < 80 || !slices.Contains(names, "ISRG Root X1") {
		t.Errorf("roots: %q", names)
	}
}

func TestAVolumeInsideAnotherFolderKeepsItsOwner(t *testing.T) {
	files := system([]string{"/etc", "/var/spool/relay"}, true)
	for name, owner := range map[string]int{"/etc": report.User, "/etc/ssl": 0, "/var": 0, "/var/spool/relay": report.User, "/data": report.User} {
		if e := files[name]; e.mode != 0o755 || e.owner != owner {
			t.Errorf("%s has mode %o and owner %d", name, e.mode, e.owner)
		}
	}
}
