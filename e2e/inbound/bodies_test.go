package inbound

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const bodiesSpec = `
version: 1
name: bodies
sources:
  - { name: read, type: http, listen: "127.0.0.1:0", path: /read }
  - { name: japan, type: http, listen: "127.0.0.1:0", path: /japan, charset: sjis }
  - { name: filter, type: http, listen: "127.0.0.1:0", path: /filter, auth: { hmac: { header: X-Signature, secret: "{{env.KEY}}" } } }
  - { name: forward, type: http, listen: "127.0.0.1:0", path: /forward }
  - { name: form, type: http, listen: "127.0.0.1:0", path: /form }
  - { name: jwt, type: http, listen: "127.0.0.1:0", path: /jwt, auth: &jwt { jwt: { jwks_url: "{{env.JWKS}}", issuer: login, audience: door } } }
  - { name: socket, type: ws, listen: "127.0.0.1:0", path: /socket, auth: *jwt }
  - { name: rpc, type: grpc, listen: "localhost:0", auth: *jwt }
  - { name: feed, type: ws, url: "{{env.FEED}}", on_connect: ["hello {{env.KEY}}", '{"op":"subscribe"}'], reconnect: { backoff: 10ms } }
  - { name: poll, type: http, url: "{{env.POLL}}", interval: 1h, split: ".[]", charset: koi8-r }
  - { name: file, type: file, path: in.txt, format: body, follow: true, positions: none, charset: windows-1250 }
destinations:
  - { name: api, type: http, url: "{{env.API}}" }
  - { name: out, type: stdout, format: body }
routes:
  - { name: read, from: [read, japan], filter: msg.json.n > 1, transforms: [jq: .s], to: [api] }
  - { name: filter, from: [filter], filter: 'msg.json.s == "é"', to: [api] }
  - { name: forward, from: [forward], to: [api] }
  - { name: form, from: [form], transforms: [codec: form_to_json], to: [api] }
  - { name: claims, from: [jwt, socket, rpc], filter: 'msg.attributes["jwt.claims"].sub == "ann"', to: [api] }
  - { name: print, from: [feed, poll, file], to: [out] }
dead_letter: { type: file, path: dead.jsonl }
server: { admin: { disabled: true } }
`

// feed answers the opening messages of each connection, and then hangs up.
func feed(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	_, first, _ := conn.Read(r.Context())
	_, second, _ := conn.Read(r.Context())
	_ = conn.Write(r.Context(), websocket.MessageText, append(first, second...)) // the test misses it if it fails
	_ = conn.Close(websocket.StatusNormalClosure, "")
}

func TestBodiesAsTheyCome(t *testing.T) {
	t.Parallel()
	login, server := newIssuer(t, "1"), httptest.NewServer(http.HandlerFunc(feed))
	t.Cleanup(server.Close)
	d := &door{t: t, api: rig.NewSink(t)}
	d.Process = rig.Build(t, bodiesSpec).Start(t, rig.Options{
		Files: map[string]string{"in.txt": "\xb3\xf3d\x9f\n"},
		Env: rig.Env{
			"API": d.api.URL, "KEY": "sesame-sesame", "JWKS": rig.NewSink(t, login.keys()).URL, "FEED": "ws" + strings.TrimPrefix(server.URL, "http"),
			"POLL": rig.NewSink(t, rig.Reply{Header: map[string]string{"Content-Type": "application/json"}, Body: "[{\"a\":\"\xc4\xc1\"}]"}).URL,
		},
	})
	d.url = d.URL("read")
	const latin, parts = "application/json; charset=iso-8859-1", "multipart/form-data; boundary=b"
	const form = "--b\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n" +
		"--b\r\nContent-Disposition: form-data; name=f; filename=\"x.png\"\r\nContent-Type: image/png\r\n\r\n\xff\x00\r\n--b--\r\n"
	sent := 0
	for _, c := range []struct{ path, contentType, body, status, want, wantType string }{
		{"/read", "application/json", "\ufeff{\"n\":0}", "filtered", "", ""},
		{"/read", latin, "{\"n\":2,\"s\":\"\xe9\"}", "delivered", `"é"`, "application/json"},
		{"/read", "text/plain; charset=Shift_JIS", "{\"n\":2,\"s\":\"\x93\xfa\"}", "dead_lettered", "Shift_JIS", ""},
		{"/read", "application/x-ndjson", "{\"n\":0}\n{\"n\":2}\n", "dead_lettered", "NDJSON", ""},
		{"/japan", "text/plain", "{\"n\":2,\"s\":\"\x83\x5c\"}", "delivered", `"ソ"`, "application/json"},
		{"/filter", latin, "{\"s\":\"\xe9\"}", "delivered", "{\"s\":\"\xe9\"}", latin},
		{"/forward", "text/plain; charset=big5", "\ufeff\xa4\x40", "delivered", "\ufeff\xa4\x40", "text/plain; charset=big5"},
		{"/form", parts, form, "delivered", `{"a":"1","f":{"base64":"/wA=","content_type":"image/png","filename":"x.png"}}`, "application/json"},
		{"/form", parts, strings.TrimSuffix(form, "--b--\r\n"), "dead_lettered", "whole multipart", ""},
	} {
		a := d.post(c.path, c.body, "Content-Type", c.contentType, "X-Signature", signature("sesame-sesame", c.body))
		switch {
		case !strings.Contains(a.Body, c.status):
			t.Fatalf("%s %q: got %s, want %s", c.path, c.body, a.Body, c.status)
		case c.status == "delivered":
			sent++
			got := d.api.Await(sent)[sent-1]
			equal(t, "the body", got.Body, c.want)
			equal(t, "the type", got.Header.Get("Content-Type"), c.wantType)
		case !strings.Contains(d.Read("dead.jsonl"), c.want):
			t.Errorf("no dead letter says %s: %s", c.want, d.Read("dead.jsonl"))
		}
	}

	ann := login.token(jwt.MapClaims{"sub": "ann"})
	answered(t, d.post("/jwt", "x", "Authorization", "Bearer "+login.token(jwt.MapClaims{"sub": "bob"}), "Jwt.claims", `{"sub":"ann"}`), 200, "filtered")
	answered(t, d.present(ann), 200, "delivered")
	conn, _, err := websocket.Dial(t.Context(), d.URL("socket")+"/socket", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + ann}}}) //nolint:bodyclose // the library does
	testkit.Must(t, err)
	testkit.Must(t, conn.Write(t.Context(), websocket.MessageText, []byte("from ann")))
	equal(t, "the frame", d.api.Await(sent + 2)[sent+1].Body, "from ann")
	testkit.Must(t, conn.CloseNow())

	for line, times := range map[string]int{`hello sesame-sesame{"op":"subscribe"}`: 2, `{"a":"да"}`: 1, "łódź": 1} {
		for n := 1; strings.Count(d.Stdout(), line+"\n") < times; n++ {
			d.AwaitOutput(n)
			if n > 1000 {
				t.Fatalf("no line is %s", line)
			}
		}
	}

	grpcurl := testkit.Need(t, "grpcurl", "grpcurl from conda-forge")
	for token, want := range map[string]string{ann: "delivered", login.token(jwt.MapClaims{"sub": "bob"}): "filtered"} {
		out, _ := exec.CommandContext(t.Context(), grpcurl, "-plaintext", "-H", "authorization: Bearer "+token, "-d", `{"body":"aGk="}`,
			strings.TrimPrefix(d.URL("rpc"), "http://"), "hikyaku.relay.v1.Relay/Send").CombinedOutput() // its text has the status
		if !strings.Contains(string(out), want) {
			t.Errorf("gRPC answered %s, want %s", out, want)
		}
	}
}
