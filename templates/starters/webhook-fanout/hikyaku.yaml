# yaml-language-server: $schema=hikyaku.schema.json
#
# Takes webhooks, keeps each in a file, and passes orders on. Run it, and try:
#   curl localhost:8080/hooks --json '{"type": "order.paid", "id": 7, "total": 250}'
version: 1
name: webhook-fanout

sources:
  - name: hooks
    type: http
    listen: "127.0.0.1:8080" # add auth before you listen on a public address
    path: /hooks

destinations:
  - { name: archive, type: file, path: data/archive.jsonl }
  # To call a service instead: type: http, and url: https://...
  - name: orders
    type: stdout
    format: body
    transforms:
      - jq: "{order: .id, total}"
    fallback: [spill]
  - { name: spill, type: file, path: data/spill.jsonl }

routes:
  - name: keep-all
    from: [hooks]
    to: [archive]
  - name: pass-orders
    from: [hooks]
    filter: has(msg.json.type) && msg.json.type.startsWith("order.")
    to: [orders]

# Messages wait out an outage, and are not dead-lettered for it.
defaults: { on_outage: wait }

dead_letter: { type: file, path: data/dead.jsonl }

server:
  admin: { listen: "127.0.0.1:9090" }
