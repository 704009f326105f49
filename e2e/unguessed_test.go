package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// unguessedSpec sets no key for safety. It takes envelopes, whose subject picks the route.
const unguessedSpec = `
version: 1
name: unguessed
sources: [{name: in, type: stdin, format: envelope}]
destinations:
  - {name: out, type: stdout, format: body}
  - {name: review, type: stdout, format: body, body: review}
  - {name: approve, type: stdout, format: body, body: approve}
  - {name: consenting, type: stdout, format: body, transforms: [{filter: msg.json.user.consent == true}]}
  - {name: users, type: http, method: DELETE, url: "{{env.SINK}}/users/{{.json.id}}"}
  - {name: later, type: stdout, deliver_at: "{{.json.at}}"}
  - {name: refusing, type: fault, fault: {fail: 100%, error: status, status: 400}}
routes:
  - {<<: &r {from: [in], to: [out]}, name: filter, filter: 'msg.subject == "filter" && msg.json.total > {{env.MIN}}'}
  - {<<: *r, name: header, filter: 'msg.subject == "header" && msg.headers["X-Plan"] == "gold"'}
  - {<<: *r, name: consent, filter: msg.subject == "consent", to: [consenting]}
  - {<<: *r, name: delete, filter: msg.subject == "delete", to: [users]}
  - {<<: *r, name: later, filter: msg.subject == "later", to: [later]}
  - {<<: *r, name: enrich, filter: msg.subject == "enrich", transforms: [{enrich: {url: "{{env.SINK}}/customers/{{.json.cid}}", into: c}}]}
  - {<<: *r, name: jq, filter: msg.subject == "jq", transforms: [{jq: ".items[] | tonumber * {{env.FACTOR:-2}}"}]}
  - {<<: *r, name: ssn, filter: msg.subject == "ssn", transforms: [{jq: "{n: (.ssn | tonumber)}"}]}
  - {<<: *r, name: zone, filter: msg.subject == "zone", transforms: [{template: "{{env.ZONE:-eu west}}|{{env.ZONE:-}}|{{env.NOTE}}"}]}
  - {<<: *r, name: key, filter: msg.subject == "key", transforms: [{headers: {set: {X-Key: "{{env.PARTNER}}"}}}], to: [refusing]}
  - name: rules
    from: [in]
    filter: msg.subject == "rules"
    router:
      type: rules
      when: msg.json.version != 0 && msg.json.version < 3
      rules: [{when: msg.json.risk > 9 || msg.json.amount > 1000, to: [review]}]
      default: [approve]
      fallback: [{type: static, to: [out]}]
dead_letter: {type: file, path: dead.jsonl}
egress: {allow_private: true}
server: {admin: {disabled: true}}
`

func TestWhatCannotBeEvaluatedIsNotGuessed(t *testing.T) {
	t.Parallel()
	const private = "078-05-1120"
	for _, c := range []struct{ route, body, output, failure string }{
		{"filter", `{"total":11}`, `{"total":11}`, ""},
		{"filter", `{}`, "", "has(msg.json.total) && ..."},
		{"filter", `{"total":"` + private + `"}`, "", "> on (string, int), reading msg.subject, msg.json.total"},
		{"header", `{}`, "", `"X-Plan" in msg.headers && ...`},
		{"consent", `{"n":1}`, "", "has(msg.json.user) && has(msg.json.user.consent) && ..."},
		{"rules", `{"version":1,"amount":5000}`, "review", ""},
		{"rules", `{"version":1}`, "approve", ""},
		{"rules", `{"version":1,"amount":"5000"}`, "", "rules[0]"},
		{"rules", `{"amount":5000}`, `{"amount":5000}`, ""},
		{"rules", `{"version":"1"}`, "", "when could not be evaluated"},
		{"delete", `{"user_id":7}`, "", "url: .json.id: the value is missing or empty"},
		{"enrich", `{"cid":""}`, "", "enrich: url: .json.cid: the value is missing or empty"},
		{"later", `{"at":"` + private + `"}`, "", "deliver_at: "},
		{"jq", `{"items":["4"]}`, "8", ""},
		{"jq", `{"items":["4","5"]}`, "", "first(...)"},
		{"ssn", `{"ssn":"` + private + `"}`, "", "jq: .ssn: tonumber cannot be applied"},
		{"zone", `{}`, "eu west||", ""},
		{"key", `{}`, "", "400"},
	} {
		t.Run(c.route, func(t *testing.T) {
			line, err := json.Marshal(map[string]string{"id": "m1", "subject": c.route, "body_text": c.body})
			testkit.Must(t, err)
			sink := rig.NewSink(t)
			env := rig.Env{"SINK": sink.URL, "MIN": "10", "NOTE": "", "PARTNER": "partner-key"}
			r := rig.BuildNative(t, unguessedSpec).Run(t, rig.Options{Stdin: string(line), Env: env, Strict: true})
			equal(t, "output", strings.TrimSpace(r.Stdout), c.output)
			equal(t, "requests", len(sink.Requests()), 0)
			dead := r.Read("dead.jsonl")
			equal(t, "dead-lettered", dead != "", c.failure != "")
			contains(t, "dead letter", strings.NewReplacer(`\u0026`, "&", `\u003e`, ">", `\"`, `"`).Replace(dead), c.failure)
			if strings.Contains(r.Stderr, private) || strings.Contains(r.Stderr+dead, env["PARTNER"]) {
				t.Errorf("a private value is shown:\n%s%s", r.Stderr, dead)
			}
		})
	}
}

func TestAVariableThatCannotWorkStopsTheStart(t *testing.T) {
	t.Parallel()
	for want, env := range map[string]rig.Env{
		"not set in the environment: NOTE":            {"MIN": "1"},
		"routes[0].filter: the variable MIN is empty": {"MIN": "", "NOTE": ""},
		"the variable FACTOR is not a number":         {"MIN": "1", "NOTE": "", "FACTOR": "1,5"},
	} {
		env["SINK"], env["PARTNER"] = "http://127.0.0.1:1", "key"
		for _, args := range [][]string{nil, {"check"}} {
			r := rig.BuildNative(t, unguessedSpec).Run(t, rig.Options{Args: args, Env: env, Strict: true})
			equal(t, "exit status", r.Status, 2)
			contains(t, "stderr", r.Stderr, want)
		}
	}
}
