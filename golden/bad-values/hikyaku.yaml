version: 1
name: bad-values
defaults:
  timeout: 30
  deadline: -1s
  retry: { attempts: -1, respect_retry_after: maybe }
  circuit_breaker: { failure_ratio: 1.5, min_requests: 3000000000 }
  retry_budget: { ratio: "0,5" }
sources:
  - { name: in, type: http, listen: 8080, path: hook, methods: [GET POST], max_body_bytes: 10 megs }
  - { name: my file, type: file, path: "" }
  - { name: polled, type: stdin, mode: poll }
destinations:
  - { name: out, type: http, url: "example.invalid/x", headers: { "X Y": z, X-Empty: } }
  - { name: chaos, type: fault, fault: { fail: 50, status: 99 } }
routes:
  - { name: all, from: [in, polled], to: [out] }
