// Package inbound tests what a built relay lets in, and how it answers.
package inbound

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const spec = `
version: 1
name: door
secrets:
  HOOK: file://hook,vault://secret/relay#hook
  OLD_HOOK: file://old-hook,file://hook,vault://secret/relay#hook
  TOKEN: file://token
sources:
  - { name: open, type: http, listen: "127.0.0.1:0", path: /open }
  - { name: checked, type: http, listen: "127.0.0.1:0", path: /checked }
  - { name: quick, type: http, listen: "127.0.0.1:0", path: /quick, ack: accepted }
  - { name: proxy, type: http, listen: "127.0.0.1:0", path: /proxy, respond: { from: api, timeout: "{{env.WAIT}}" } }
  - name: signed
    type: http
    listen: 127.0.0.1:0
    path: /signed
    auth:
      hmac: &hmac { header: X-Signature, secret: "{{secrets.HOOK}}", previous_secret: "{{secrets.OLD_HOOK}}" }
  - name: twilio
    type: http
    listen: 127.0.0.1:0
    path: /sms
    auth:
      webhook: { provider: twilio, secret: "{{secrets.HOOK}}" }
  - name: keyed
    type: http
    listen: 127.0.0.1:0
    path: /keyed
    max_body_bytes: 1KiB
    auth:
      ip_allow: [192.0.2.0/24]
      trusted_proxies: [127.0.0.1]
      bearer: { tokens: ["{{secrets.TOKEN}}"] }
      api_key: { keys: [sesame], header: X-Door-Key, query: key }
  - name: jwt
    type: http
    listen: 127.0.0.1:0
    path: /jwt
    auth:
      jwt: { jwks_url: "{{env.JWKS}}", issuer: login, audience: door }
  - name: mutual
    type: https
    listen: localhost:0
    path: /mutual
    tls: &tls { cert_file: cert.pem, key_file: key.pem, client_ca_file: ca.pem }
    auth: { hmac: *hmac }
  - { name: beside, type: http, listen: "localhost:0", path: /beside, tls: *tls }
destinations:
  - { name: api, type: http, url: "{{env.API}}", retry: { attempts: 1 } }
routes:
  - { name: all, from: [open, quick, signed, twilio, keyed, jwt, mutual, beside], to: [api] }
  - { name: replies, from: [proxy], filter: 'msg.bodyText != "skip"', to: [api] }
  - { name: objects, from: [checked], transforms: [validate: { schema: { type: object } }], to: [api] }
dead_letter: { type: file, path: dead.jsonl }
server: { admin: { listen: "127.0.0.1:0" } }
observability: { logs: { level: debug } }
`

// Secrets are used byte for byte, whatever they would mean in YAML or a template.
const (
	hookSecret = "\"hook\" \\ # '{{env.API}}'\n{{ .json.x }}"
	token      = `"token" \ # {{secrets.HOOK}}`
)

// A door is a running relay, and the servers around it.
type door struct {
	*rig.Process
	t         *testing.T
	url       string
	api, jwks *rig.Sink
	certs     testkit.TLSFiles
}

// prepare returns a door that is not running yet, and how to run it.
func prepare(t *testing.T) (*door, rig.Options) {
	d := &door{t: t, api: rig.NewSink(t), jwks: rig.NewSink(t, rig.Reply{Body: `{"keys":[]}`}), certs: testkit.NewTLS(t)}
	o := rig.Options{
		Env:   rig.Env{"API": d.api.URL, "JWKS": d.jwks.URL, "WAIT": "30s"},
		Files: map[string]string{"hook": hookSecret, "token": token},
	}
	maps.Copy(o.Files, serverFiles(t, d.certs))
	return d, o
}

func (d *door) start(o rig.Options) *door {
	d.Process = rig.Build(d.t, spec).Start(d.t, o)
	d.url = d.URL("open")
	return d
}

func start(t *testing.T) *door {
	d, o := prepare(t)
	return d.start(o)
}

func serverFiles(t *testing.T, certs testkit.TLSFiles) map[string]string {
	files := map[string]string{"cert.pem": certs.ServerCert, "key.pem": certs.ServerKey, "ca.pem": certs.CA}
	for name, path := range files {
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		files[name] = string(text)
	}
	return files
}

func (d *door) post(path, body string, headers ...string) rig.Answer {
	d.t.Helper()
	return rig.Post(d.t, d.url+path, body, headers...)
}

func signature(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return hex.EncodeToString(mac.Sum(nil))
}

// chunked hides the length of a body.
func chunked(body string) io.Reader { return io.MultiReader(strings.NewReader(body)) }

// answered checks an answer of the relay's own, and returns its error.
func answered(t *testing.T, a rig.Answer, code int, status string) string {
	t.Helper()
	var body struct{ Status, Error string }
	if err := json.Unmarshal([]byte(a.Body), &body); err != nil || a.Code != code || body.Status != status {
		t.Errorf("got %d %.200s; want %d %s", a.Code, a.Body, code, status)
	}
	return body.Error
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v; want %v", what, got, want)
	}
}
