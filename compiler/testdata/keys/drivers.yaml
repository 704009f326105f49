version: 1
name: keys
secrets: { KEY: "env:KEY" }
defaults: { on_outage: wait }
stores: [{ name: local, type: memory, max_bytes: 1MiB }]
sources:
  - { name: hook, type: http, mode: listen, listen: "127.0.0.1:0", path: /a, methods: [POST], max_body_bytes: 8GiB }
  - { name: in, type: stdin, id: "{{.json.id}}", format: envelope, dedupe: { key: "{{.id}}", ttl: 1m, store: local } }
  - { name: log, type: file, path: in.jsonl, follow: true, format: body }
  - { name: logs, type: file, path: "*.log", exclude: [a.log], positions: at, start: end, multiline: { starts: '^\S', max_wait: 2s } }
  - { name: rows, type: file, path: in.csv, format: csv, csv: { delimiter: ";", columns: [a, b], skip_rows: 1 } }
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
    forward_headers: [X-*]
    circuit_breaker: { min_requests: 5 }
    retry_budget: { ratio: 0.5 }
    transforms: [codec: json]
  - { name: out, type: stdout, format: body, body: text }
  - { name: disk, type: file, path: "out/{{.source}}.gz", compression: gzip, sync: false, format: body, body: text }
  - name: chaos
    on_outage: dead_letter
    type: fault
    fault: { fail: 50%, fail_first: 1, latency: 1ms, error: status, status: 500, retry_after: 1s, seed: -1 }
dead_letter: { type: file, path: dead.jsonl, retry: { attempts: 1 }, fallback: [stdout, disk] }
routes: [{ name: all, from: [hook, in, log, logs, rows], to: [out] }]
