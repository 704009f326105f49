package e2e

import (
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// webSpec has four parts on one port.
const webSpec = `
version: 1
name: web
secrets: {KEY: "file://key"}
sources:
  - {name: ws, type: ws, listen: "127.0.0.1:0", path: /ws, max_body_bytes: 100000, auth: &auth {api_key: {keys: ["{{secrets.KEY}}"], query: key}}}
  - {name: posted, type: sse, listen: "127.0.0.1:0", path: /posted}
  - {name: http, type: http, listen: "127.0.0.1:0", path: /http}
destinations:
  - {name: feed, type: sse, listen: "127.0.0.1:0", path: /feed, event: "{{.source}}", replay: 3, auth: *auth}
  - {name: out, type: stdout}
routes: [{name: all, from: [ws, posted, http], to: [feed, out]}]
server: {admin: {disabled: true}}
`

// wsClient sends its arguments, the second as binary, and prints the code that it is closed with.
const wsClient = `
const [url, ...texts] = process.argv.slice(1), ws = new WebSocket(url)
ws.onopen = () => texts.forEach((text, i) => ws.send(i == 1 ? Buffer.from(text) : text))
ws.onerror = ws.onclose = e => { console.log(e.code ?? "refused"); process.exit() }
`

func TestWebSocketWithNode(t *testing.T) {
	t.Parallel()
	node := testkit.Need(t, "node", "nodejs")
	if exec.Command(node, "--experimental-websocket", "-e", "WebSocket").Run() != nil {
		t.Skip("it needs Node 20.10 or later")
	}
	p := rig.Build(t, webSpec).Start(t, rig.Options{Files: map[string]string{"key": "right"}})
	client := func(key string, texts ...string) *exec.Cmd {
		url := "ws" + strings.TrimPrefix(p.URL("ws"), "http") + "/ws?key=" + key
		return exec.CommandContext(t.Context(), node, append([]string{"--experimental-websocket", "-e", wsClient, url}, texts...)...)
	}
	for want, cmd := range map[string]*exec.Cmd{"refused\n": client("wrong"), "1009\n": client("right", strings.Repeat("x", 100001))} {
		out, err := cmd.Output()
		testkit.Must(t, err)
		equal(t, "close code", string(out), want)
	}
	var out strings.Builder
	open := client("right", `{"a":1}`, "bytes", strings.Repeat("x", 100000))
	open.Stdout = &out
	testkit.Must(t, open.Start())
	p.AwaitOutput(3)
	r := p.Stop()
	testkit.Must(t, open.Wait())
	equal(t, "close code at shutdown", out.String(), "1001\n")
	var got []string
	for _, e := range envelopes(t, r.Stdout) {
		got = append(got, fmt.Sprint(e.Subject, " ", e.ContentType, " ", len(e.text())))
	}
	equal(t, "messages", sorted(got), []string{"/ws application/json 7", "/ws application/octet-stream 5", "/ws text/plain; charset=utf-8 100000"})
}

func TestEventStreamWithCurl(t *testing.T) {
	t.Parallel()
	curl := testkit.Need(t, "curl", "curl")
	p := rig.Build(t, webSpec).Start(t, rig.Options{Files: map[string]string{"key": "right"}})
	url := p.URL("http")
	for _, id := range []string{"1", "2", "3", "4"} {
		answered(t, rig.Post(t, url+"/http", "a\r\nb", "Idempotency-Key", id), 200, "delivered")
	}
	equal(t, "without a key", rig.Get(t, url+"/feed").Code, 401)
	equal(t, "another type", rig.Post(t, url+"/posted", "{}", "Content-Type", "application/json").Code, 415)
	p.Append("key", "er")
	p.Signal(syscall.SIGHUP)
	testkit.Eventually(t, "the new key", func() bool {
		a, err := rig.Do("HEAD", url+"/feed?key=righter", nil)
		return err == nil && a.Code == 200
	})
	follower := exec.CommandContext(t.Context(), curl, "-sSN", "--noproxy", "*", "-H", "Last-Event-ID: 3", url+"/feed?key=righter")
	stdout, err := follower.StdoutPipe()
	testkit.Must(t, cmp.Or(err, follower.Start()))
	const missed = "id: 4\nevent: http\ndata: a\ndata: b\n\n"
	first := make([]byte, len(missed))
	_, err = io.ReadFull(stdout, first)
	testkit.Must(t, err)
	equal(t, "replay", string(first), missed)
	testkit.Must(t, exec.Command(curl, "-sSf", "--noproxy", "*", "-H", "Content-Type: text/event-stream", "--data-binary", "data: live\n\n", url+"/posted").Run())
	equal(t, "exit status", p.Stop().Status, 0)
	rest, err := io.ReadAll(stdout)
	testkit.Must(t, cmp.Or(err, follower.Wait()))
	contains(t, "the stream", string(rest), "event: posted\ndata: live\n\n")
}
