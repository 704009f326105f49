version: 1
name: webhook-wiring
secrets:
  TOKEN: env:TOKEN
defaults:
  timeout: 1500ms
  retry: { attempts: 3, never_on: [] }
sources:
  - { name: shop, type: http, listen: "127.0.0.1:8080", path: /shop, max_body_bytes: 1MiB }
  - { name: till, type: http, listen: "127.0.0.1:8080", path: /till }
destinations:
  - name: ledger
    type: https
    url: https://ledger.invalid/orders
    headers:
      Authorization: Bearer {{secrets.TOKEN}}
      X-Order: "{{.json.id}}"
    deadline: 1d12h
dead_letter: { type: file, path: dead.jsonl, fallback: [stderr] }
routes:
  - { name: orders, from: [shop, till], to: [ledger] }
server:
  admin: { listen: "127.0.0.1:0" }
buffer: { max_bytes: 8GiB }
