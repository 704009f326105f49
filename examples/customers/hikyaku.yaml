# Sends each event to its customer's endpoint, signed with that customer's key.
# A customer who is down, slow or flooded delays no other.
version: 1
name: customers
tables:
  - { name: endpoints, file: endpoints.csv, key: tenant }
sources:
  - { name: events, type: http, listen: "127.0.0.1:8080", ack: accepted }
destinations:
  - name: customers
    type: https
    per: { key: "{{.json.tenant}}", table: endpoints }
    url: "{{.row.url}}"
    sign: { scheme: standard, secret: "{{.row.secret}}", previous_secret: "{{.row.previous_secret}}" }
    rate_limit: { per_second: 20 }
    on_outage: wait
routes:
  - { name: all, from: [events], to: [customers] }
dead_letter: { type: file, path: data/dead.jsonl }
buffer: { type: disk, path: data/buffer }
