package outbound

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const pollSpec = `
version: 1
name: poll
secrets: {PATH: "env:S_PATH", KEY: "env:S_KEY"}
server: {admin: {listen: "127.0.0.1:0"}}
observability: {logs: {level: debug}}
sources:
  - name: feed
    type: http
    url: "{{env.FEED}}/{{secrets.PATH}}?key={{secrets.KEY}}"
    headers: {X-Key: "{{secrets.KEY}}"}
    oauth2: {token_url: "{{env.TOKENS}}", client_id: relay, client_secret: "{{secrets.KEY}}"}
    interval: "{{env.INTERVAL}}"
    retry: {backoff: 1ms}
    max_body_bytes: 1KiB
    split: ".items[]"
  - {name: whole, type: http, url: "{{env.WHOLE}}", method: POST, body: '{"all": true}', interval: 1h}
destinations: [{name: out, type: stdout}]
routes: [{name: all, from: [feed, whole], to: [out]}]
`

func startPoller(t *testing.T, feed, whole *rig.Sink, interval string) *rig.Process {
	return rig.BuildNative(t, pollSpec).Start(t, rig.Options{
		Args: []string{"--env-file", "vars.env"}, Files: map[string]string{"vars.env": "S_KEY=MARKERkey\n"},
		Env: rig.Env{"S_PATH": "MARKERpath", "FEED": feed.URL, "WHOLE": strings.Replace(whole.URL, "//", "//user:pw@", 1) + "/all?page=1", "TOKENS": tokenServer(t).URL, "INTERVAL": interval},
	})
}

func idle(t *testing.T) *rig.Sink { return rig.NewSink(t, rig.Reply{Code: 204}) }

func TestValidatorsAreKeptOnlyFromAnAnswerTakenWhole(t *testing.T) {
	tagged := func(tag, body string) rig.Reply {
		return rig.Reply{Header: map[string]string{"ETag": tag, "Last-Modified": "time of " + tag}, Body: body}
	}
	feed := rig.NewSink(t,
		tagged("one", `{"items": [{"id": 9007199254740993}, "two"]}`),
		tagged("broken", `{"items": [3]`),
		tagged("large", `{"items": [4]}`+strings.Repeat(" ", 1024)),
		rig.Reply{Code: 304},
		tagged("last", `{"items": [5]}`),
		rig.Reply{Code: 304},
	)
	p := startPoller(t, feed, idle(t), "10ms")
	for i, r := range feed.Await(6)[:6] {
		want := []string{"", "one", "one", "one", "one", "last"}[i]
		if r.Header.Get("If-None-Match") != want || strings.TrimPrefix(r.Header.Get("If-Modified-Since"), "time of ") != want || r.Header.Get("Authorization") != "Bearer MARKERtoken1" {
			t.Errorf("poll %d had %v", i, r.Header)
		}
	}
	var bodies []string
	for _, line := range p.AwaitOutput(3) {
		var m struct {
			Body    json.RawMessage
			Subject string
		}
		if err := json.Unmarshal([]byte(line), &m); err != nil || m.Subject != feed.URL+"/‹secret:PATH›" {
			t.Errorf("got %s", line)
		}
		bodies = append(bodies, string(m.Body))
	}
	slices.Sort(bodies)
	if !slices.Equal(bodies, []string{`"two"`, "5", `{"id":9007199254740993}`}) {
		t.Errorf("got %q", bodies)
	}
	assertHidden(t, p)
}

func TestAnswerWithoutSplitIsOneMessage(t *testing.T) {
	whole := rig.NewSink(t, rig.Reply{Header: map[string]string{"Content-Type": "text/csv"}, Body: "a,b"})
	line := startPoller(t, idle(t), whole, "1h").AwaitOutput(1)[0]
	for _, want := range []string{`"body_text":"a,b"`, `"content_type":"text/csv"`, `"url":"` + whole.URL + `/all"`} {
		if !strings.Contains(line, want) {
			t.Errorf("%s lacks %s", line, want)
		}
	}
	if r := whole.Requests()[0]; r.Method != http.MethodPost || r.Body != `{"all": true}` || r.Header.Get("Content-Type") != "application/json" || r.Header.Get("User-Agent") != "hikyaku" {
		t.Errorf("the request was %+v", r)
	}
}

func TestFailedPollIsRetriedAndReported(t *testing.T) {
	feed := rig.NewSink(t, rig.Reply{Code: 503, Body: "no /MARKERpath?key=MARKERkey for MARKERtoken1"})
	p := startPoller(t, feed, idle(t), "1h")
	testkit.Eventually(t, "the failure in /readyz", func() bool { return strings.Contains(rig.Get(t, p.Admin()+"/readyz").Body, `"feed":"status 503"`) })
	if n := len(feed.Requests()); n != 3 {
		t.Errorf("it made %d attempts", n)
	}
	assertHidden(t, p)
}

func TestPollTakesNewSecretsAtReload(t *testing.T) {
	feed := idle(t)
	p := startPoller(t, feed, idle(t), "10ms")
	feed.Await(1)
	if err := os.WriteFile(p.Path("vars.env"), []byte("S_KEY=MARKERnew\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.Signal(syscall.SIGHUP)
	testkit.Eventually(t, "a poll with the new key", func() bool {
		return slices.ContainsFunc(feed.Requests(), func(r rig.Request) bool {
			return r.Header.Get("X-Key") == "MARKERnew" && r.Target == "/MARKERpath?key=MARKERnew"
		})
	})
}
