package e2e

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// gatewaySpec has a path for each arrangement of two http endpoints.
const gatewaySpec = `
version: 1
name: gateway
defaults:
  timeout: "{{env.TIMEOUT}}"
  retry: {attempts: 3, backoff: "{{env.BACKOFF}}", max_backoff: 1h, jitter: none}
  circuit_breaker: {min_requests: "{{env.BREAK_AFTER}}", open_for: "{{env.OPEN_FOR}}", half_open_max: 1}
sources:
  - {name: main, type: http, listen: "127.0.0.1:0", max_body_bytes: 2MiB, path: /main}
  - {name: side, type: http, listen: "127.0.0.1:0", path: /side}
  - {name: both, type: http, listen: "127.0.0.1:0", path: /both}
  - {name: chain, type: http, listen: "127.0.0.1:0", path: /chain}
  - {name: copied, type: http, listen: "127.0.0.1:0", path: /copied}
  - {name: orders, type: http, listen: "127.0.0.1:0", path: /orders}
  - {name: tree, type: http, listen: "127.0.0.1:0", path: /print/, max_body_bytes: 1KiB}
  - {name: branch, type: http, listen: "127.0.0.1:0", path: /print/branch/}
  - {name: leaf, type: http, listen: "127.0.0.1:0", path: /print/branch/leaf, methods: [patch]}
destinations:
  - {name: main, type: http, url: "{{env.MAIN}}/in"}
  - {name: side, type: http, url: "{{env.SIDE}}/in"}
  - {name: optional, type: http, url: "{{env.MAIN}}/in", required: false}
  - name: first
    type: http
    url: "{{env.MAIN}}/in"
    method: put
    headers: {Authorization: Bearer ours, X-Order: "{{.json.order}}"}
    body: '{"wrapped":{{json .json}}}'
    fallback: [second]
  - {name: second, type: http, url: "{{env.SIDE}}/in", idempotency_header: X-Once}
  - {name: print, type: stdout}
routes:
  - {name: main, from: [main], to: [main]}
  - {name: side, from: [side], to: [side]}
  - {name: both, from: [both], to: [main, side]}
  - {name: chain, from: [chain], to: [first]}
  - {name: copied, from: [copied], to: [optional, side]}
  - {name: print, from: [tree, branch, leaf], to: [print]}
  - name: orders
    from: [orders]
    filter: '!has(msg.json.test)'
    transforms:
      - validate: {schema: {type: object, required: [order]}}
      - redact: [$.card]
      - headers: {set: {X-Checked: "yes"}}
    to: [main]
dead_letter: {type: file, path: kept/dead.jsonl}
buffer: {size: "{{env.BUFFER}}"}
server:
  admin: {listen: "{{env.ADMIN}}"}
  workers: "{{env.WORKERS}}"
  shutdown_grace: "{{env.GRACE}}"
`

// A gateway is a running relay of gatewaySpec, and its endpoints.
type gateway struct {
	*rig.Process
	t          *testing.T
	url        string
	main, side *rig.Sink
}

func gatewayEnv(main, side *rig.Sink, env rig.Env) rig.Env {
	return merged(rig.Env{
		"MAIN": main.URL, "SIDE": side.URL, "ADMIN": "127.0.0.1:0", "TIMEOUT": "1m", "BACKOFF": "1ms",
		"BREAK_AFTER": "100000", "OPEN_FOR": "1h", "BUFFER": "10000", "WORKERS": "256", "GRACE": "1m",
	}, env)
}

// startGateway starts a gateway whose main endpoint follows script.
func startGateway(t *testing.T, env rig.Env, script ...rig.Reply) gateway {
	t.Helper()
	g := gateway{t: t, main: rig.NewSink(t, script...), side: rig.NewSink(t)}
	g.Process = rig.Build(t, gatewaySpec).Start(t, rig.Options{Env: gatewayEnv(g.main, g.side, env)})
	g.url = g.URL("main")
	return g
}

func (g gateway) post(path, body string, headers ...string) rig.Answer {
	g.t.Helper()
	return rig.Post(g.t, g.url+path, body, headers...)
}

func (g gateway) deadLetters() []envelope {
	g.t.Helper()
	return envelopes(g.t, g.Read("kept/dead.jsonl"))
}

// feederSpec sends the lines of stdin to an http endpoint, through a small buffer.
const feederSpec = `
version: 1
name: feeder
sources: [{name: in, type: stdin}]
destinations:
  - {name: out, type: http, url: "{{env.SINK}}", timeout: 1m, concurrency: 8, retry: {backoff: 1h, jitter: none}}
routes: [{name: all, from: [in], to: [out]}]
dead_letter: {type: file, path: dead.jsonl}
buffer: {size: 32}
server: {admin: {disabled: true}, shutdown_grace: "{{env.GRACE}}"}
`
