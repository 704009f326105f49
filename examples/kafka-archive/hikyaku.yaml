# Archives a Kafka topic in S3, as gzipped NDJSON in a folder for each hour.
# An offset is committed only once its record is in an object.
version: 1
name: kafka-archive

sources:
  - name: events
    type: kafka
    brokers: ["{{env.KAFKA_BROKER}}"]
    topic: events
    group: kafka-archive
    start: earliest
    # An archive need not wait for a key's earlier records, so batches fill.
    ordering: { enabled: false }

destinations:
  - name: archive
    type: s3
    bucket: "{{env.BUCKET}}"
    aws: { region: "{{env.AWS_REGION}}" }
    # The hour, in UTC, is that in which the relay read the object's first record.
    key: '{{.subject}}/{{.receivedAt.Format "2006/01/02/15"}}/{{.id}}-{{.receivedAt.UnixNano}}.ndjson.gz'
    compression: gzip
    timeout: 30s
    batch: { max_messages: 1000, max_wait: "{{env.MAX_WAIT:-10s}}" }

routes:
  - name: archive
    from: [events]
    to: [archive]

# Messages wait out an outage, and are not dead-lettered for it.
defaults: { on_outage: wait }

dead_letter:
  type: kafka
  brokers: ["{{env.KAFKA_BROKER}}"]
  topic: events.dead
