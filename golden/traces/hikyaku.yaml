version: 1
name: traces
secrets: { KEY: "env:COLLECTOR_KEY" }
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - { name: all, from: [in], to: [out] }
observability:
  otel:
    endpoint: "{{env.COLLECTOR}}"
    insecure: true
    headers: { X-Api-Key: "{{secrets.KEY}}" }
    service_name: "ledger-{{env.STAGE}}"
    sample_ratio: 0.25
  metrics: { prometheus: false }
server:
  admin: { listen: "127.0.0.1:0" }
