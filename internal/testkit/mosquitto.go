//nolint:misspell // Mosquitto is the broker's name
package testkit

import (
	"os/exec"
	"strings"
	"testing"
)

// A Mosquitto is an MQTT broker that lets anyone use any topic but those below "private".
// That is for the user "relay", whose password is [BrokerPassword].
type Mosquitto struct {
	*BrokerProcess
	URL string
}

// BrokerPassword is that of the servers' one user.
const BrokerPassword = "pass/word@71"

// StartMosquitto starts one. The lines of config follow those of its listener.
func StartMosquitto(t testing.TB, config ...string) *Mosquitto {
	t.Helper()
	p := newProcess(t, Need(t, "mosquitto", "mosquitto", "/usr/sbin/mosquitto"), "-c", "config")
	p.write("acl", "topic readwrite #\ntopic deny private/#\nuser relay\ntopic readwrite #\n")
	p.write("passwords", "")
	Must(t, exec.Command("mosquitto_passwd", "-b", p.path("passwords"), "relay", BrokerPassword).Run())
	p.write("config", "user root\npersistence true\nmax_queued_messages 0\nset_tcp_nodelay true\n"+
		"allow_anonymous true\nacl_file acl\npassword_file passwords\n"+
		"listener "+p.port()+" 127.0.0.1\n"+strings.Join(config, "\n")+"\n")
	p.Start()
	return &Mosquitto{p, "mqtt://" + p.Addr}
}

// Client returns a command that runs mosquitto_pub or mosquitto_sub against m.
func (m *Mosquitto) Client(program string, args ...string) *exec.Cmd {
	m.t.Helper()
	return exec.CommandContext(m.t.Context(), Need(m.t, program, "mosquitto-clients"), append([]string{"-h", "127.0.0.1", "-p", m.port()}, args...)...)
}
