// Package outbound tests relays that make HTTP requests: destinations, polls and enrich.
package outbound

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// marker starts every secret.
const marker = "MARKER"

func tokenServer(t *testing.T) *rig.Sink {
	return rig.NewSink(t, rig.Reply{Body: `{"access_token":"MARKERtoken1"}`}, rig.Reply{Body: `{"access_token":"MARKERtoken2"}`})
}

// assertHidden stops p, and fails if a secret is in anything that it showed, or in more.
func assertHidden(t *testing.T, p *rig.Process, more ...string) {
	t.Helper()
	more = append(more, rig.Get(t, p.Admin()+"/metrics").Body, rig.Get(t, p.Admin()+"/readyz").Body)
	result := p.Stop()
	for _, text := range append(more, result.Stderr, result.Stdout) {
		for line := range strings.Lines(text) {
			if strings.Contains(line, marker) {
				t.Errorf("a secret shows in %s", line)
			}
		}
	}
}

func TestPlainRelayLinksNoOptionalPart(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "../../runtime/relay", "../../runtime/driver/httpout").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{"/runtime/outbound", "/egressrule", "/tlsconf", "/enrich", "/httppoll"} {
		if strings.Contains(string(out), part) {
			t.Errorf("%s is linked", part)
		}
	}
}
