# Publishes the rows of an outbox table (schema.sql) to Kafka, in order for each aggregate.
# A row is deleted once Kafka has its record. Replicas share the aggregates between them.
version: 1
name: outbox

secrets:
  DB: env:DATABASE_URL

sources:
  - name: outbox
    type: postgres
    url: "{{secrets.DB}}"
    table: outbox
    order_by: id
    ordering: { key: "{{.json.aggregate}}" }

destinations:
  # The ordering key becomes the record's key, so an aggregate stays in one partition.
  - name: events
    type: kafka
    brokers: ["{{env.KAFKA_BROKER}}"]
    topic: events

routes:
  - name: publish
    from: [outbox]
    transforms:
      - headers: { set: { Event-Type: "{{.json.type}}" } }
      - jq: .payload
    to: [events]
