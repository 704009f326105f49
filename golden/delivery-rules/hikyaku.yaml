version: 1
name: delivery-rules
secrets: { KEY: env:KEY }
sources:
  - { name: lines, type: stdin, ack: accepted, respond: { from: out }, ordering: {} }
  - { name: hooks, type: http, listen: ":8080", ack: accepted, respond: { from: trial }, dedupe: { key: .json.id } }
  - { name: open, type: http, listen: ":8081", auth: , tls: }
  - name: signed
    type: http
    listen: ":8082"
    ordering: { key: msg.json.id }
    auth:
      webhook: { provider: stripe, secret: "${STRIPE}",
        previous_secret: whsec_abc }
destinations:
  - { name: copy, type: file, path: ./buffer.db }
  - { name: out, type: stdout, hold: { max_age: 1h }, sample: 0.5, fallback: [trial] }
  - { name: trial, type: stderr, shadow: true, required: true }
  - name: pool
    type: group
    hedge: { after: 1s }
    members:
      - { name: out, type: stdout, weight: 2 }
      - { type: group, members: [{ type: stdout }] }
dead_letter: { type: stderr, fallback: [pool] }
routes:
  - name: all
    from: [lines, hooks, open, signed]
    transforms:
      - headers: { set: { X-Key: "{{secrets.KEY}}" } }
      - redact: [$.card]
    to: [out, pool]
  - { name: nowhere, from: [lines], to: [trial] }
buffer: { path: buffer.db }
server: { drain_delay: 30s }
