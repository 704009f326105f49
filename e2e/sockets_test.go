package e2e

import (
	"cmp"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const socketSpec = `
version: 1
name: sockets
sources:
  - {name: tcp, type: tcp, listen: "127.0.0.1:0", max_body_bytes: 2MiB}
  - {name: udp, type: udp, listen: "127.0.0.1:0"}
  - {name: closed, type: udp, listen: "127.0.0.1:0", auth: {ip_allow: [192.0.2.1]}}
  - {name: tls, type: tcp, listen: "127.0.0.1:0", tls: &tls {cert_file: "{{env.CERT}}", key_file: "{{env.KEY}}"}}
  - {name: dtls, type: udp, listen: "127.0.0.1:0", tls: *tls}
  - {name: clock, type: schedule, interval: 1s, body: tick}
destinations:
  - {name: out, type: stdout, format: body}
  - {name: ticks, type: tcp, url: "tcp://{{env.PEER}}", body: "{{.source}}", retry: {attempts: 100, max_backoff: 200ms}}
routes:
  - {name: all, from: [tcp, udp, closed, tls, dtls], to: [out]}
  - {name: ticks, from: [clock], to: [ticks]}
server: {admin: {listen: "127.0.0.1:0"}}
`

func TestSocketsWithForeignPeers(t *testing.T) {
	t.Parallel()
	socat, openssl, files, peer := testkit.Need(t, "socat", "socat"), testkit.Need(t, "openssl", "openssl"), testkit.NewTLS(t), rig.FreeAddress(t)
	p := rig.Build(t, socketSpec).Start(t, rig.Options{Env: rig.Env{"CERT": files.ServerCert, "KEY": files.ServerKey, "PEER": peer}})
	address := func(source string) string { return strings.TrimPrefix(p.URL(source), "http://") }
	var want []string
	// The input stays open until the relay has written what it should.
	send := func(input string, lines []string, argv ...string) {
		t.Helper()
		cmd := exec.Command(argv[0], argv[1:]...)
		stdin, err := cmd.StdinPipe()
		testkit.Must(t, cmp.Or(err, cmd.Start()))
		_, err = io.WriteString(stdin, input)
		want = append(want, lines...)
		equal(t, strings.Join(argv, " "), p.AwaitOutput(len(want)), want)
		testkit.Must(t, errors.Join(err, stdin.Close(), cmd.Wait()))
	}
	large, many := strings.Repeat("x", 1<<20), numbered(5000)
	send(large+"\n"+large+large+"x\nshort\r\n"+many, append([]string{large, "short"}, rig.Lines(many)...), socat, "-u", "-", "TCP:"+address("tcp"))
	send("refused\n", nil, socat, "-u", "-", "UDP:"+address("closed"))
	send("datagram", []string{"datagram"}, socat, "-u", "-", "UDP:"+address("udp"))
	verified := []string{openssl, "s_client", "-CAfile", files.CA, "-verify_return_error", "-connect"}
	send("tls\n", []string{"tls"}, append(verified, address("tls"))...)
	send("dtls\n", []string{"dtls"}, append(verified, address("dtls"), "-dtls1_2")...)
	p.AwaitMetric(`hikyaku_messages_rejected_total{reason="too_large",source="tcp"}`, 1)
	p.AwaitMetric(`hikyaku_messages_rejected_total{reason="unauthorized",source="closed"}`, 1)

	_, port, _ := strings.Cut(peer, ":")
	tick, err := exec.CommandContext(t.Context(), socat, "-u", "TCP-LISTEN:"+port+",bind=127.0.0.1,readbytes=6", "-").Output()
	testkit.Must(t, err)
	equal(t, "what the schedule sent", string(tick), "clock\n")
}
