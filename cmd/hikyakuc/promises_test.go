package main

import (
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

// oneRoute returns a spec with the keys of its source, those of its destination, and other sections.
func oneRoute(source, destination, rest string) string {
	return fmt.Sprintf("version: 1\nname: one\nsources: [{ name: in, %s }]\ndestinations: [{ name: out, %s }]\nroutes: [{ name: all, from: [in], to: [out] }]\n%s\n",
		source, destination, rest)
}

const (
	listening  = `type: http, listen: "127.0.0.1:8080"`
	fromKafka  = `type: kafka, brokers: ["k.example.com:9092"], topic: t, group: g`
	toHTTPS    = `type: http, url: "https://example.com"`
	deadLetter = "dead_letter: { type: file, path: dead.jsonl }\n"
	onDisk     = "buffer: { type: disk, path: buffer.db }\n"
	unguarded  = ", circuit_breaker: { enabled: false }, retry_budget: { enabled: false }"
)

// closedPort returns the keys of a destination that refuses connections.
func closedPort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return fmt.Sprintf(`type: http, url: "http://%s"`, l.Addr())
}

func TestExplainPromises(t *testing.T) {
	for _, c := range []struct{ source, destination, rest, want string }{
		{listening, toHTTPS, "", "survived no limit: while \"out\" is down, callers"},
		{listening, toHTTPS + ", retry: { attempts: 1000000 }", deadLetter, "survived 0s: on_outage is dead_letter"},
		{listening, toHTTPS + unguarded, deadLetter, "survived 0s: "},
		{listening, toHTTPS + unguarded + ", retry: { jitter: equal }", deadLetter, "survived 1.5s: "},
		{listening, toHTTPS + ", retry: { never_on: [connect] }", "", "survived 0s: never_on"},
		{listening, toHTTPS + ", deadline: 1m", onDisk, "survived 1m: the deadline"},
		{listening, toHTTPS + ", deadline: 1m, hold: { max_age: 2h }", onDisk, "survived 2h: "},
		{listening, toHTTPS + ", hold: {}", onDisk + deadLetter, "survived 168h: "},
		{listening, toHTTPS, onDisk, "survived no limit: \"out\" holds"},
		{listening + ", respond: { from: out }", toHTTPS, "", "survived 0s: a caller"},
		{"type: stdin", toHTTPS, "", "survived 15m: "},
		{`type: udp, listen: "127.0.0.1:8080"`, toHTTPS, "", "survived until the buffer is full"},
		{"type: file, path: in.log, follow: true, positions: none", toHTTPS, "", "crash can lose yes: source \"in\" follows"},
		{"type: file, path: in.log, follow: true", toHTTPS, "", "crash can lose no"},
		{listening, "type: file, path: out, sync: false", "", "crash can lose yes: destination \"out\" is not synced"},
		{listening, `type: tcp, url: "tcp://example.com:1"`, "", "also lose what is sent to destination \"out\""},
		{fromKafka, toHTTPS, "", "beyond the topic's retention"},
		{fromKafka, toHTTPS + ", on_outage: wait", deadLetter, "dead-lettered after 1h"},
		{fromKafka, toHTTPS, "", "order kept yes"},
		{fromKafka + ", ordering: { enabled: false }", toHTTPS, "", "order kept no"},
		{fromKafka + ", tls: { enabled: true }, sasl: { mechanism: plain, username: u, password: hunter2 }", toHTTPS, "", "auth: sasl TLS: yes"},
		{listening + ", auth: { bearer: { tokens: [hunter2] } }", toHTTPS, "", `source "in" auth: bearer TLS: none`},
		{listening, toHTTPS + ", headers: { Authorization: Bearer hunter2 }, sign: { secret: hunter2 }, tls: { insecure_skip_verify: true }", "",
			"auth: headers.Authorization TLS: yes, but it accepts any certificate signing: signs"},
		{listening, `type: http, url: "{{env.URL}}"`, "", "TLS: as the environment says"},
		{listening, `type: s3, bucket: b, aws: { region: r, endpoint: "http://s3.example.com", profile: p }`, "", "auth: profile TLS: none"},
	} {
		p := newProject(t, oneRoute(c.source, c.destination, c.rest))
		text, _ := p.run(0, hikyakuc, "explain", "--no-build")
		p.contains(strings.Join(strings.Fields(text), " "), c.want)
		if strings.Contains(text, "hunter2") {
			t.Errorf("the report has a credential:\n%s", text)
		}
	}
	p := newProject(t, oneRoute(listening+", auth: { webhook: { provider: github, secret: s3cret } }", toHTTPS, ""))
	for _, format := range []string{"--json", "--html"} {
		text, _ := p.run(0, hikyakuc, "explain", "--no-build", format)
		p.contains(text, "checks a github signature")
	}
}

// A busy machine can only make a relay give up later, so this does not depend on speed.
func TestNoMessageIsGivenUpSoonerThanExplainSays(t *testing.T) {
	const messages = 200
	for _, policy := range []string{unguarded + ", retry: { attempts: 3, jitter: none }", ", on_outage: wait, deadline: 600ms"} {
		p := newProject(t, oneRoute("type: file, path: in.txt", closedPort(t)+policy, deadLetter+"server: { admin: { disabled: true } }"))
		text, _ := p.run(0, hikyakuc, "explain", "--no-build", "--json")
		p.contains(text, `"seconds": 0.6,`)
		p.write("in.txt", strings.Repeat("line\n", messages))
		p.run(0, hikyakuc, "run")
		letters := 0
		for line := range strings.Lines(p.read("dead.jsonl")) {
			var letter struct {
				ReceivedAt time.Time `json:"received_at"`
				Attributes struct{ DLQ struct{ At time.Time } }
			}
			p.must(json.Unmarshal([]byte(line), &letter))
			if lasted := letter.Attributes.DLQ.At.Sub(letter.ReceivedAt); lasted < 600*time.Millisecond {
				t.Fatalf("with%s, a message lasted %v", policy, lasted)
			}
			letters++
		}
		if letters != messages {
			t.Errorf("with%s, there are %d dead letters", policy, letters)
		}
	}
}

func TestDiffNamesEachSafeguard(t *testing.T) {
	old := oneRoute(
		listening+`, auth: { bearer: { tokens: [hunter2] } }, dedupe: { key: "{{.id}}" }, ordering: { key: "{{.json.k}}" }`,
		`type: http, url: "https://me:hunter2@example.com", sign: { secret: hunter2 }, hold: {}, headers: { X-Api-Key: hunter2 }, transforms: [redact: [$.card, $.pin]]`,
		onDisk+deadLetter+"defaults: { on_outage: wait }")
	p := newProject(t, old)
	for _, c := range [][3]string{
		{", auth: { bearer: { tokens: [hunter2] } }", "", `- source "in" auth.bearer.tokens`},
		{"[hunter2]", "[hunter3]", "(changed)"},
		{`, dedupe: { key: "{{.id}}" }`, "", `- source "in" dedupe.key`},
		{`, ordering: { key: "{{.json.k}}" }`, "", `+ route "all" order kept: no`},
		{" sign: { secret: hunter2 },", "", "signing: none"},
		{" hold: {},", "", `- destination "out" hold`},
		{"hold: {}", "hold: { max_age: 1h }", "longest outage survived: 1h"},
		{"https://", "http://", "TLS: none"},
		{"me:hunter2", "me:hunter3", `destination "out" url`},
		{"X-Api-Key: hunter2", "X-Api-Key: hunter3", "headers.X-Api-Key"},
		{"$.card, ", "", "transforms.redact: $.card, $.pin"},
		{"buffer.db", "buffer.db, sync: false", "a crash can lose: yes"},
		{"defaults: { on_outage: wait }", "", "on_outage: wait"},
		{deadLetter, "", "- dead_letter"},
	} {
		p.write("new.yaml", strings.Replace(old, c[0], c[1], 1))
		out, _ := p.run(cli.ExitNo, hikyakuc, "diff", "hikyaku.yaml", "new.yaml")
		p.contains(out, c[2])
		if strings.Contains(out, "hunter") {
			t.Errorf("the output has a credential:\n%s", out)
		}
	}
	p.write("new.yaml", "# moved down\n"+strings.Replace(old, "[redact", "[jq: ., redact", 1))
	p.run(0, hikyakuc, "diff", "hikyaku.yaml", "new.yaml")

	p.write("new.yaml", strings.ReplaceAll(old, "hunter2", "hunter3"))
	p.write("in.jsonl", "{}\n")
	out, _ := p.run(cli.ExitNo, hikyakuc, "diff", "hikyaku.yaml", "new.yaml", "--messages", "in.jsonl", "--json")
	p.contains(out, "out headers.X-Api-Key")
	if strings.Contains(out, "hunter") {
		t.Errorf("the output has a credential:\n%s", out)
	}
}

func TestCommandsReportWaitingAndDoNotWait(t *testing.T) {
	p := newProject(t, oneRoute(listening, closedPort(t)+", retry: { attempts: 2, backoff: 1ms }", ""))
	p.write("hikyaku.test.yaml", "tests: [{ name: down, source: in, body: x, down: [out], expect: { status: waiting } }]")
	p.write("in.jsonl", "{}\n")
	p.write("letters.jsonl", `{"id":"a","source":"in","body":{},"attributes":{"dlq":{"version":1,"reason":"delivery","route":"all","destination":"out"}}}`+"\n")
	for _, c := range []struct {
		status        int
		command, want string
	}{
		{0, "test", "1 passed"},
		{0, "chaos --fail 100% --count 30", "30 waiting"},
		{0, "diff hikyaku.yaml hikyaku.yaml --messages in.jsonl", "0 of 1"},
		{cli.ExitNo, "send --data x", "outcome: waiting"},
		{cli.ExitNo, "route --data x", "outcome: waiting"},
		{cli.ExitNo, "dlq replay --path letters.jsonl", "waiting"},
	} {
		out, _ := p.run(c.status, hikyakuc, strings.Fields(c.command)...)
		p.contains(out, c.want)
	}
}

func TestTestChecksAuthAndDedupe(t *testing.T) {
	p := newProject(t, `version: 1
name: guarded
secrets: { TOKEN: "env:GUARDED_TOKEN", HOOK: "vault://kv/app#hook" }
sources:
  - name: api
    type: https
    listen: "127.0.0.1:8443"
    tls: { cert_file: missing.pem, key_file: missing.key }
    auth: { bearer: { tokens: ["{{secrets.TOKEN}}"] } }
    dedupe: { key: "{{.json.id}}" }
  - { name: keyed, type: ws, listen: "127.0.0.1:8081", auth: { api_key: { keys: ["{{secrets.TOKEN}}"], header: X-Client } } }
  - { name: signed, type: http, listen: "127.0.0.1:8082", auth: { hmac: { header: X-Proof, secret: "{{secrets.HOOK}}" } } }
  - { name: issued, type: http, listen: "127.0.0.1:8083", auth: { jwt: { jwks_url: "http://127.0.0.1:1/keys", audience: a } } }
destinations: [{ name: out, type: stdout }]
routes:
  - { name: orders, from: [api], transforms: [validate: { schema: { required: [total] } }], to: [out] }
  - { name: rest, from: [keyed, signed, issued], to: [out] }
`)
	p.write("hikyaku.test.yaml", `tests:
  - { name: no credential, source: api, body: { total: 1 }, expect: { status: delivered } }
  - { name: none is refused, source: api, expect: { status: unauthorized } }
  - { name: stand-in, source: api, body: { total: 1 }, headers: { Authorization: "Bearer {{secrets.TOKEN}}" }, expect: { status: delivered } }
  - { name: given, source: api, body: { total: 1 }, secrets: { TOKEN: open }, headers: { Authorization: Bearer open }, expect: { status: delivered } }
  - { name: unchecked, source: api, body: { total: 1 }, auth: false, headers: { Authorization: Bearer no }, expect: { status: delivered } }
  - { name: key, source: keyed, headers: { X-Client: "{{secrets.TOKEN}}" }, expect: { status: delivered } }
  - name: signature
    source: signed
    secrets: { HOOK: key }
    body: The quick brown fox jumps over the lazy dog
    headers: { X-Proof: f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8 }
    expect: { status: delivered }
  - { name: no token, source: issued, expect: { status: unauthorized } }
  - { name: repeat, source: api, after: [body: { id: 1, total: 1 }], body: { id: 1, total: 2 }, expect: { status: duplicate, to: [] } }
  - { name: other key, source: api, after: [body: { id: 1, total: 1 }], body: { id: 2, total: 2 }, expect: { status: delivered } }
  - { name: corrected, source: api, after: [body: { id: 1 }], body: { id: 1, total: 2 }, expect: { status: delivered } }
`)
	out, _ := p.run(0, hikyakuc, "test")
	p.contains(out, "11 passed")
	p.write("hikyaku.test.yaml", `tests:
  - { name: token, source: api, body: { total: 1 }, headers: { Authorization: Bearer wrong }, expect: { status: delivered } }
  - { name: key, source: keyed, headers: { X-Client: wrong } }
  - { name: signature, source: signed, body: x, headers: { X-Proof: abcd } }
  - { name: jwt, source: issued, headers: { Authorization: Bearer wrong } }
`)
	out, _ = p.run(cli.ExitNo, hikyakuc, "test")
	p.contains(out, "want delivered, got unauthorized", "refused it: api_key", "refused it: hmac", "refused it: jwt", "0 passed, 4 failed")
}
