# Sets every key at least once. Tests change one value of it at a time.
version: 1
name: every-key
secrets: { KEY: "env:KEY" }
defaults:
  timeout: 1s
  deadline: 1d
  retry: { attempts: 2, backoff: 1ms, max_backoff: 1s, jitter: none, retry_on: [5xx], never_on: [429], respect_retry_after: false }
  circuit_breaker: { enabled: true, failure_ratio: 0.5, min_requests: 1, open_for: 1s, half_open_max: 1, window: 1m }
  retry_budget: { enabled: true, ratio: 0.1, min_per_second: 1.5 }
sources:
  - { name: hook, type: http, mode: listen, listen: "127.0.0.1:0", path: /a, methods: [POST], max_body_bytes: 8GiB }
  - { name: in, type: stdin, format: envelope }
  - { name: log, type: file, path: in.jsonl, follow: true, format: body }
destinations:
  - name: api
    type: http
    url: http://127.0.0.1/
    method: PUT
    headers: { X-Key: "{{secrets.KEY}}" }
    body: "{{.id}}"
    fallback: [out]
    required: false
    idempotent: true
    idempotency_header: X-Id
    concurrency: 2
    transforms: [codec: json]
  - { name: out, type: stdout, format: body, body: text }
  - { name: disk, type: file, path: out.jsonl }
  - name: chaos
    type: fault
    fault: { fail: 50%, fail_first: 1, latency: 1ms, error: status, status: 500, retry_after: 1s, seed: -1 }
dead_letter: { type: file, path: dead.jsonl, retry: { attempts: 1 }, fallback: [stdout, disk] }
routes:
  - name: steps
    from: [hook]
    filter: has(msg.json.a)
    on_filter_error: drop
    transforms:
      - filter: "true"
      - { jq: .a, content_type: text/plain }
      - { template: text, content_type: application/json }
      - headers: { set: { A: b }, add: { C: "{{.id}}" }, remove: [D] }
      - content_type: text/csv
      - redact: [$.a]
      - validate: { schema: {}, on_invalid: { to: [disk] } }
    to: [api]
  - name: routers
    from: [in, log]
    router:
      type: rules
      when: "true"
      match: all
      rules: [{ when: "false", to: [chaos] }]
      default: [out]
      fallback: [{ type: static, to: [out] }]
server:
  admin: { listen: "127.0.0.1:0", disabled: false }
  shutdown_grace: 1s
  workers: 1
  readiness: { destinations: false }
observability:
  logs: { level: debug, format: text }
  metrics: { prometheus: true }
buffer: { type: memory, size: 1, max_bytes: 1000 }
