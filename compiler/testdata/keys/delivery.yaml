version: 1
name: delivery
sources:
  - name: hooks
    type: http
    listen: :8080
    ack: accepted
    ordering: {enabled: true, key: "{{.json.account}}"}
  - name: calls
    type: http
    listen: :8080
    path: /calls
    respond: {from: api, timeout: 5s}
destinations:
  - name: api
    type: group
    strategy: weighted
    idempotent: true
    members:
      - {name: east, weight: 3, type: http, url: "https://east.example.com"}
      - {type: http, url: "https://west.example.com"}
    health_check: {path: /health, interval: 5s, timeout: 1s, unhealthy_after: 2, healthy_after: 2}
    hedge: {after: 100ms, max: 1}
  - name: ledger
    type: http
    url: https://ledger.example.com
    deliver_after: 1m
    deliver_at: "{{.json.due}}"
    rate_limit: {per_second: 50, burst: 10}
    batch: {max_messages: 10, max_bytes: 64KiB, max_wait: 2s, format: json_array}
    hold: {max_age: 24h}
  - {name: trial, type: stdout, shadow: true, sample: 0.1}
  - {name: pager, type: stderr}
routes:
  - {name: all, from: [hooks, calls], to: [api, ledger, trial]}
notify:
  - {on: [dead_letter, circuit_open, circuit_closed], to: [pager], every: 5m}
server: {drain_delay: 2s}
buffer: {type: disk, path: data/buffer.db, sync: true}
