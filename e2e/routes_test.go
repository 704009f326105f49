package e2e

import (
	"encoding/json"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// routesSpec takes envelopes, whose subject picks the route.
const routesSpec = `
version: 1
name: routes
sources: [{name: in, type: stdin, format: envelope}]
destinations:
  - {name: out, type: stdout}
  - {name: a, type: stdout, format: body, body: a}
  - {name: b, type: stdout, format: body, body: b}
  - {name: c, type: stdout, format: body, body: c}
  - {name: picky, type: stdout, format: body, transforms: [{filter: 'msg.bodyText != "skip"'}, {jq: .n}], fallback: [c]}
routes:
  - {<<: &r {from: [in], to: [out]}, name: filter, filter: msg.subject == "filter", transforms: [{filter: msg.json.id == 9007199254740993}]}
  - {<<: *r, name: jq, filter: msg.subject == "jq", transforms: [{jq: 'select(.id) | {id, day, text: "\(.id)"}'}]}
  - {<<: *r, name: raw, filter: msg.subject == "raw", transforms: [{jq: .s, content_type: text/csv}]}
  - {<<: *r, name: template, filter: msg.subject == "template", transforms: [{template: "{{.json.id}} on {{.json.day}}"}]}
  - {<<: *r, name: redact, filter: msg.subject == "redact", transforms: [{redact: [$..card]}]}
  - {<<: *r, name: label, filter: msg.subject == "label", transforms: [{content_type: text/csv}]}
  - {<<: *r, name: json, filter: msg.subject == "json", transforms: [{codec: json}]}
  - {<<: *r, name: text, filter: msg.subject == "text", transforms: [{codec: text}]}
  - {<<: *r, name: encode, filter: msg.subject == "encode", transforms: [{codec: base64_encode}]}
  - {<<: *r, name: decode, filter: msg.subject == "decode", transforms: [{codec: base64_decode}]}
  - {<<: *r, name: form, filter: msg.subject == "form", transforms: [{codec: form_to_json}]}
  - {<<: *r, name: event, filter: msg.subject == "event", transforms: [{codec: cloudevents}]}
  - {<<: *r, name: keep, filter: msg.subject == "keep" && msg.json.n > 1, on_filter_error: keep}
  - {<<: *r, name: drop, filter: msg.subject == "drop" && msg.json.n > 1, on_filter_error: drop}
  - {<<: *r, name: bury, filter: msg.subject == "bury" && msg.json.n > 1}
  - <<: *r
    name: headers
    filter: msg.subject == "headers"
    transforms: [{headers: {remove: [x-old], set: {X-New: "{{.json.n}}"}, add: {X-List: two}}}]
  - name: validate
    from: [in]
    filter: msg.subject == "validate"
    transforms: [{validate: {schema: {required: [n]}, on_invalid: {to: [out]}}}]
    to: [a]
  - {name: picky, from: [in], filter: msg.subject == "picky", to: [picky]}
  - name: chain
    from: [in]
    filter: msg.subject == "chain"
    router:
      type: rules
      when: '!has(msg.json.skip)'
      rules: [{when: msg.json.n > 10, to: [a]}, {when: msg.json.n > 5, to: [b]}]
      fallback:
        - type: rules
          match: all
          rules: [{when: has(msg.json.x), to: [c, a]}, {when: has(msg.json.y), to: [a, b]}]
          fallback: [{type: static, when: msg.json.n == 1, to: [c]}]
        - {type: rules, when: msg.json.n == 2, rules: [{when: has(msg.json.z), to: [a]}], default: [b]}
dead_letter: {type: file, path: dead.jsonl}
server: {admin: {disabled: true}}
`

// route runs one message through the route of a name.
func route(t *testing.T, name, body string) rig.Result {
	t.Helper()
	line, err := json.Marshal(map[string]any{
		"id": "m1", "subject": name, "body_text": body, "received_at": "2026-01-02T03:04:05Z",
		"headers": map[string][]string{"X-Old": {"x"}, "X-List": {"one"}},
	})
	testkit.Must(t, err)
	r := rig.Build(t, routesSpec).Run(t, rig.Options{Stdin: string(line)})
	equal(t, "exit status", r.Status, 0)
	return r
}

func TestTransforms(t *testing.T) {
	t.Parallel()
	const (
		ids      = `{"id":9007199254740993,"day":20200219,"card":"4242"}`
		jsonType = "application/json"
		textType = "text/plain; charset=utf-8"
	)
	for _, c := range []struct{ route, in, want, contentType string }{
		{"filter", ids, ids, ""},
		{"jq", ids, `{"day":20200219,"id":9007199254740993,"text":"9007199254740993"}`, jsonType},
		{"template", ids, "9007199254740993 on 20200219", ""},
		{"redact", ids, `{"card":"[redacted]","day":20200219,"id":9007199254740993}`, ""},
		{"json", ids, `{"card":"4242","day":20200219,"id":9007199254740993}`, jsonType},
		{"raw", `{"s":"a,b"}`, "a,b", "text/csv"},
		{"label", "a,b", "a,b", "text/csv"},
		{"text", "hi", "hi", textType},
		{"encode", "hi", "aGk=", textType},
		{"decode", " aGk=\n", "hi", "application/octet-stream"},
		{"form", "a=1&a=2&b=x+y", `{"a":["1","2"],"b":"x y"}`, jsonType},
		{"event", "[1]", `{"data":[1],"datacontenttype":"application/octet-stream","id":"m1","source":"in",` +
			`"specversion":"1.0","time":"2026-01-02T03:04:05Z","type":"event"}`, "application/cloudevents+json"},
	} {
		t.Run(c.route, func(t *testing.T) {
			e := only(t, envelopes(t, route(t, c.route, c.in).Stdout))
			equal(t, "body and type", []string{e.text(), e.ContentType}, []string{c.want, c.contentType})
		})
	}
}

func TestHeadersTransform(t *testing.T) {
	t.Parallel()
	equal(t, "headers", only(t, envelopes(t, route(t, "headers", `{"n":1}`).Stdout)).Headers,
		map[string][]string{"X-New": {"1"}, "X-List": {"one", "two"}, "Idempotency-Key": {"m1"}})
}

func TestWhereAMessageEndsUp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, route, in, output, reason string }{
		{"neighbouring id is another id", "filter", `{"id":9007199254740992}`, "", ""},
		{"jq without output drops", "jq", `{}`, "", ""},
		{"jq on text fails", "jq", `text`, "", "transform"},
		{"filter error drops", "drop", `{}`, "", ""},
		{"filter error dead-letters", "bury", `{}`, "", "transform"},
		{"valid", "validate", `{"n":1}`, "a\n", ""},
		{"destination transform", "picky", `{"n":1}`, "1\n", ""},
		{"destination filter", "picky", `skip`, "", ""},
		{"failed destination transform falls back", "picky", `text`, "c\n", ""},
		{"first rule wins", "chain", `{"n":11}`, "a\n", ""},
		{"second rule", "chain", `{"n":6}`, "b\n", ""},
		{"false when skips a router", "chain", `{"n":11,"skip":1,"x":1}`, "c\na\n", ""},
		{"all matches, each once", "chain", `{"x":1,"y":1}`, "c\na\nb\n", ""},
		{"nested fallback", "chain", `{"n":1}`, "c\n", ""},
		{"default", "chain", `{"n":2}`, "b\n", ""},
		{"past the last router", "chain", `{}`, "", "no_route"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := route(t, c.route, c.in)
			equal(t, "output", r.Stdout, c.output)
			if c.reason == "" {
				equal(t, "dead letters", r.Read("dead.jsonl"), "")
				return
			}
			e := only(t, envelopes(t, r.Read("dead.jsonl")))
			equal(t, "dead letter", []string{e.Attributes.DLQ.Route, e.Attributes.DLQ.Reason, e.text()}, []string{c.route, c.reason, c.in})
		})
	}
}

func TestFilterErrorKeepsAndMarksTheMessage(t *testing.T) {
	t.Parallel()
	r := route(t, "keep", `{}`)
	contains(t, "the attribute", only(t, envelopes(t, r.Stdout)).Attributes.FilterError, "no such key")
	contains(t, "the log", r.Stderr, "filter could not be evaluated")
}

func TestInvalidMessageIsDivertedWithItsError(t *testing.T) {
	t.Parallel()
	contains(t, "the attribute", only(t, envelopes(t, route(t, "validate", `{}`).Stdout)).Attributes.SchemaError, "missing properties")
}
