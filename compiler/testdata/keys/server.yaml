version: 1
name: keys
secrets: { KEY: "env:KEY" }
sources: [{ name: hook, type: stdin }]
destinations: [{ name: out, type: stdout }, { name: disk, type: stderr }]
routes: [{ name: all, from: [hook], to: [out] }]
stores: [{ name: local, type: memory }]
defaults:
  timeout: 1s
  deadline: 1d
  retry: { attempts: 2, backoff: 1ms, max_backoff: 1s, jitter: none, retry_on: [5xx], never_on: [429], respect_retry_after: false }
  circuit_breaker: { enabled: true, failure_ratio: 0.5, min_requests: 1, open_for: 1s, half_open_max: 1, window: 1m }
  retry_budget: { enabled: true, ratio: 0.1, min_per_second: 1.5, store: local }
server:
  admin: { listen: "127.0.0.1:0", token: "{{secrets.KEY}}", disabled: false, pprof: true }
  shutdown_grace: 1s
  workers: 1
  readiness: { destinations: false, models: false }
observability:
  logs: { level: debug, format: text }
  metrics: { prometheus: true }
buffer: { type: memory, size: 1, max_bytes: 1000 }
