# Carries Stripe's payment events to a ledger. Stripe is answered once an event
# is on disk, so neither a crash nor two days without the ledger loses it.
# It reads STRIPE_WEBHOOK_SECRET, LEDGER_SIGNING_KEY and LEDGER_URL at start.
version: 1
name: payments

secrets:
  STRIPE: env:STRIPE_WEBHOOK_SECRET
  LEDGER_KEY: env:LEDGER_SIGNING_KEY

buffer: { type: disk, path: data/buffer.db }

sources:
  - name: stripe
    type: http # behind a proxy that ends TLS; otherwise use https and tls
    listen: "127.0.0.1:8080"
    path: /stripe
    max_body_bytes: 1MiB
    auth:
      webhook: { provider: stripe, secret: "{{secrets.STRIPE}}" }
    ack: accepted
    ordering: { key: "{{.json.data.object.id}}" }

destinations:
  - name: ledger
    type: http
    url: "{{env.LEDGER_URL}}"
    # Stripe can send an event twice. Its id lets the ledger drop the repeat.
    headers: { Idempotency-Key: "{{.json.id}}" }
    sign: { secret: "{{secrets.LEDGER_KEY}}", timestamp_header: X-Timestamp }
    hold: { max_age: 48h }
  # This one stays current while the ledger is down.
  - { name: audit, type: file, path: data/audit.jsonl, format: body }
  - { name: alerts, type: stderr, format: body }

routes:
  - name: payments
    from: [stripe]
    filter: msg.json.type.startsWith("payment_intent.")
    transforms:
      - jq: '{id, type} + (.data.object | {payment: .id, amount, currency})'
    to: [ledger, audit]

# Messages wait out an outage, and are not dead-lettered for it.
defaults: { on_outage: wait }

# What the ledger refuses is kept for `hikyakuc dlq replay`.
dead_letter: { type: file, path: data/dead.jsonl }
notify:
  - { on: [dead_letter, outage, recovered], to: [alerts] }

server:
  admin: { listen: "127.0.0.1:9090" }
