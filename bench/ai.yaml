# Every event is one decision, with its customer's last ten records from Redis.
# bench/run derives the static relay by leaving out all from "router:" on.
version: 1
name: ai
sources:
  - { name: events, type: http, listen: "127.0.0.1:{{env.RELAY_PORT}}" }
destinations:
  - { name: sink, type: http, url: "http://127.0.0.1:{{env.SINK_PORT}}/" }
  - { name: other, type: stderr }
server:
  admin: { listen: "127.0.0.1:0" }
routes:
  - name: triage
    from: [events]
    transforms:
      - jq: '{id, type, customer: .data.customer.id, email: .data.customer.email, amount: .data.amount, skus: [.data.items[].sku]}'
    router:
      type: ai
      model: local/fixed
      candidates:
        - { name: sink, description: Payments and invoices }
        - { name: other, description: Anything else }
      history: { key: "{{.json.customer}}", ttl: 1h }
stores:
  - { name: redis, type: redis, addr: "127.0.0.1:{{env.REDIS_PORT}}", timeout: 1s }
genkit:
  systemone: { custom: [{ provider: local, base_url: "http://127.0.0.1:{{env.MODEL_PORT}}" }] }
