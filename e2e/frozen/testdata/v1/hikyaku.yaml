# The parts of the spec that wrote the files here. PEER is an HTTP server on loopback.
version: 1
name: frozen
secrets: { KEY: "env:KEY" }
stores:
  - { name: shared, type: redis, addr: "{{env.REDIS}}", username: "{{env.REDIS_USER}}", password: "{{env.REDIS_PASSWORD}}", timeout: 10s }
  - { name: local, type: memory }
buffer: { type: disk, path: buffer.db }
egress: { allow: [127.0.0.1] }
defaults: { retry: { attempts: 2, backoff: 1ms }, circuit_breaker: { min_requests: 1000 } }

sources:
  - { name: payments, type: http, listen: &any "127.0.0.1:0", path: /payments, ack: accepted, ordering: { key: "{{.json.account}}" } }
  - { name: jobs, type: http, listen: *any, path: /jobs, ack: accepted }
  - { name: forms, type: http, listen: *any, path: /forms }
  - { name: checked, type: http, listen: *any, path: /checked }
  - { name: tickets, type: http, listen: *any, path: /tickets, dedupe: { key: "{{.json.ticket}}", ttl: 36500d } }

destinations:
  - { name: ledger, type: http, url: "{{env.PEER}}/ledger", hold: { max_age: 36500d }, sign: { secret: "{{secrets.KEY}}" } }
  - { name: worker, type: http, url: "{{env.PEER}}/worker", timeout: 1m }
  - { name: crm, type: http, url: "{{env.PEER}}/crm", fallback: [broken] }
  - { name: broken, type: fault, fault: { fail: 100%, status: 400 } }
  - { name: out, type: stdout, format: body }
  - { name: billing, type: stdout, format: body, body: "billing: {{.json.text}}" }
  - { name: shipping, type: stdout, format: body, body: "shipping: {{.json.text}}" }
  - { name: alerts, type: stderr }

routes:
  - name: payments
    from: [payments]
    transforms:
      - redact: [$.card]
      - headers: { set: { X-Key: "{{secrets.KEY}}" } }
    to: [ledger]
  - { name: jobs, from: [jobs], to: [out, worker] }
  - name: forms
    from: [forms]
    transforms:
      - headers: { set: { X-Key: "{{secrets.KEY}}" } }
    to: [crm]
  - name: checked
    from: [checked]
    transforms:
      - validate: { schema: { type: object, required: [id] } }
    to: [out]
  - name: triage
    from: [tickets]
    router:
      type: ai
      model: llmfake-decisions/clef
      instructions: Pick the team that should answer.
      candidates:
        - { name: billing, description: "Invoices, charges and refunds" }
        - { name: shipping, description: "Parcels, delivery and couriers" }
      cache: { ttl: 1m, store: local }
      history: { key: "{{.json.customer}}", ttl: 36500d, sticky: { enabled: true, mode: always_last } }
      fallback:
        - { type: sticky, history: { key: "{{.json.customer}}" } }
        - { type: static, to: [out] }

dead_letter: { type: file, path: dead.jsonl }
notify: [{ on: [dead_letter], to: [alerts] }]
server: { admin: { listen: *any } }
