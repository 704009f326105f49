# yaml-language-server: $schema=hikyaku.schema.json
#
# Takes webhooks, passes payments on, and keeps a journal of what happened to each.
# Run it, open http://localhost:9090/console, and try:
#   curl localhost:8080/hooks -H 'Idempotency-Key: evt_1' --json '{"id": "evt_1", "type": "payment.succeeded", "amount": 250}'
# A payment without an amount becomes a dead letter:
#   curl localhost:8080/hooks -H 'Idempotency-Key: evt_2' --json '{"id": "evt_2", "type": "payment.succeeded"}'
version: 1
name: gateway

sources:
  - name: hooks
    type: http
    listen: "127.0.0.1:8080" # add auth before you listen on a public address
    path: /hooks

destinations:
  # To call a service instead: type: http, and url: https://...
  - { name: ledger, type: stdout, format: body }
  - { name: archive, type: file, path: data/archive.jsonl }

routes:
  - name: payments
    from: [hooks]
    filter: has(msg.json.type) && msg.json.type.startsWith("payment.")
    transforms:
      - jq: '{id, amount: (.amount // error("the payment has no amount"))}'
    to: [ledger]
  - name: keep-all
    from: [hooks]
    to: [archive]

# Messages wait out an outage, and are not dead-lettered for it.
defaults: { on_outage: wait }

# A SQLite file. It also holds the dead letters.
journal: { path: data/journal.db, keep: 7d }

server:
  # With no token, only this machine can use the console. Add one before you listen on another address.
  admin: { listen: "127.0.0.1:9090" }
