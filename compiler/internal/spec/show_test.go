package spec_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
)

func TestShowMasksWhatMayBeACredential(t *testing.T) {
	s, err := spec.Load([]string{"-"}, strings.NewReader(`
version: 1 # LEAK
secrets: { API_TOKEN: "env:API_TOKEN" }
server: { admin: { token: 123456 } }
stores: [{ name: r, type: redis, password: LEAK }]
sources: [{ type: http, auth: { api_key: { header: X-K, keys: [LEAK] }, bearer: { tokens: [LEAK] }, hmac: { previous_secret: LEAK } } }]
observability: { otel: { endpoint: "https://LEAK@c.invalid", headers: { X-Team: LEAK } } }
destinations:
  - { name: a, type: stdout, url: LEAK }
  - name: b
    type: http
    url: "https://me:LE@AK@b.invalid/{{.id}}?sig=LEAK&k={{secrets.API_TOKEN}}"
    body: "true"
    oauth2: { client_secret: LEAK, params: { password: LEAK, audience: api } }
    headers: { Authorization: Bearer LEAK, X-Api-Key: "LEAK{{env.K}}", Accept: text/csv }
routes:
  - transforms:
      - jq: " .a\n| .b\n"
      - validate: { schema: { const: null, enum: [1, "1"] } }
`), catalog.Types, new(diag.List))
	if err != nil {
		t.Fatal(err)
	}
	shown := strings.Join(s.Show(), "\n")
	var got, want any
	err = errors.Join(yaml.Load([]byte(shown), &got), yaml.Load([]byte(`
version: 1
secrets: { API_TOKEN: "env:API_TOKEN" }
server: { admin: { token: ‹masked› } }
stores: [{ name: r, type: redis, password: ‹masked› }]
sources: [{ type: http, auth: { api_key: { header: X-K, keys: [‹masked›] }, bearer: { tokens: [‹masked›] }, hmac: { previous_secret: ‹masked› } } }]
observability: { otel: { endpoint: "https://‹masked›@c.invalid", headers: { X-Team: ‹masked› } } }
destinations:
  - { name: a, type: stdout }
  - name: b
    type: http
    url: "https://‹masked›@b.invalid/{{.id}}?sig=‹masked›&k={{secrets.API_TOKEN}}"
    body: "true"
    oauth2: { client_secret: ‹masked›, params: { password: ‹masked›, audience: api } }
    headers: { Authorization: Bearer ‹masked›, X-Api-Key: "‹masked›{{env.K}}", Accept: text/csv }
routes:
  - transforms:
      - jq: " .a\n| .b\n"
      - validate: { schema: { const: null, enum: [1, "1"] } }
`), &want))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("error %v in:\n%s", err, shown)
	}
}
