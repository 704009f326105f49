# The features that touch the operating system, or bring a library that does.
version: 1
name: cross
secrets: { KEY: "env:KEY,file:///run/key,vault://secret/relay#key" }
stores: [{ name: shared, type: redis, addr: "127.0.0.1:6379" }]
sources:
  - name: hooks
    type: https
    listen: "127.0.0.1:8443"
    ack: accepted
    tls: { cert_file: tls.crt, key_file: tls.key }
    auth:
      webhook: { provider: stripe, secret: "{{secrets.KEY}}" }
      jwt: { jwks_url: "https://127.0.0.1/keys", issuer: a, audience: b }
    dedupe: { key: "{{.json.id}}", store: shared }
  - { name: log, type: file, path: in.jsonl }
destinations:
  - { name: api, type: http, url: "https://127.0.0.1/in", fallback: [out] }
  - { name: out, type: stdout }
routes:
  - name: all
    from: [hooks, log]
    filter: msg.json.amount > 1
    transforms: [jq: "{id}"]
    to: [api]
buffer: { type: disk, path: buffer.db }
dead_letter: { type: file, path: dead.jsonl }
