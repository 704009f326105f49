# Keeps the bounces and complaints that a mail provider posts, in arrays, in a table (schema.sql).
# The provider is answered once every event is in the table, filtered out or dead-lettered.
version: 1
name: mail-events

secrets:
  DB: env:DATABASE_URL
  TOKEN: env:WEBHOOK_TOKEN

sources:
  - name: provider
    type: http # behind a proxy that ends TLS; otherwise use https and tls
    listen: "{{env.LISTEN:-127.0.0.1:8080}}"
    path: /events
    auth:
      bearer: { tokens: ["{{secrets.TOKEN}}"] }

destinations:
  # An array that is posted twice leaves one row for each event.
  - name: failures
    type: postgres
    url: "{{secrets.DB}}"
    sql: >-
      insert into mail_failures (id, email, event, at, raw)
      values ($1, $2, $3, to_timestamp($4), $5)
      on conflict (id) do nothing
    args: "[.id, .email, .event, .timestamp, .]"

routes:
  - name: failures
    from: [provider]
    transforms:
      - split: ".[]"
      - filter: msg.json.event in ["bounce", "dropped", "spamreport"]
    to: [failures]

# An event that the table refuses goes here alone. While the database is down, the provider gets 503.
dead_letter: { type: file, path: refused.jsonl }
defaults: { on_outage: wait }
