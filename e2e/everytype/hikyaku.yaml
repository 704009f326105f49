# Every type of source, destination, store, router and transform. DOWN is a loopback
# address that hangs up, and stands for every service.
version: 1
name: every-type

stores:
  - { name: memory, type: memory }
  - { name: redis, type: redis, addr: "{{env.DOWN}}" }

tables:
  - { name: sites, file: sites.csv, key: id }

sources:
  - { name: stdin, type: stdin }
  - { name: file, type: file, path: in.jsonl, follow: true }
  - { name: schedule, type: schedule, interval: 24h }
  - { name: http, type: http, listen: &any "127.0.0.1:0", path: /http }
  - { name: https, type: https, url: "https://{{env.DOWN}}" }
  - { name: ws, type: ws, listen: *any, path: /ws }
  - { name: wss, type: wss, url: "wss://{{env.DOWN}}" }
  - { name: sse, type: sse, url: "http://{{env.DOWN}}" }
  - { name: openai, type: openai, listen: *any }
  - { name: grpc, type: grpc, listen: *any }
  - { name: tcp, type: tcp, listen: *any }
  - { name: udp, type: udp, listen: *any }
  - { name: kafka, type: kafka, brokers: ["{{env.DOWN}}"], topic: in, group: relay }
  - { name: nats, type: nats, url: "nats://{{env.DOWN}}", subject: in }
  - { name: jetstream, type: jetstream, url: "nats://{{env.DOWN}}", stream: IN, durable: relay }
  - { name: mqtt, type: mqtt, url: "mqtt://{{env.DOWN}}", topic: in, client_id: reader }
  - { name: amqp, type: amqp, url: "amqp://{{env.DOWN}}", queue: in }
  - { name: redis, type: redis, url: "redis://{{env.DOWN}}", stream: in, group: relay }
  - { name: postgres, type: postgres, url: "postgres://{{env.DOWN}}/db", table: outbox }
  - name: sqs
    type: sqs
    queue_url: &queue "http://{{env.DOWN}}/123456789012/queue"
    aws: &aws { region: eu-west-1, endpoint: "http://{{env.DOWN}}", access_key_id: test, secret_access_key: "{{env.KEY}}" }
  - { name: sns, type: sns, queue_url: *queue, aws: *aws }
  - { name: eventbridge, type: eventbridge, queue_url: *queue, aws: *aws }
  - { name: s3, type: s3, bucket: drops, after: delete, aws: *aws }
  - { name: pubsub, type: pubsub, subscription: orders, gcp: &pubsub { project: shop, endpoint: "{{env.DOWN}}" } }
  - { name: gcs, type: gcs, bucket: drops, after: delete, gcp: &gcs { endpoint: "http://{{env.DOWN}}/storage/v1/" } }
  - name: servicebus
    type: servicebus
    queue: in
    azure: &azure
      connection_string: "Endpoint=sb://{{env.DOWN}};SharedAccessKeyName=test;SharedAccessKey={{env.KEY}};UseDevelopmentEmulator=true"
  - { name: eventhubs, type: eventhubs, topic: in, azure: *azure, state_store: redis }

destinations:
  - { name: to-stdout, type: stdout, format: body }
  - { name: to-stderr, type: stderr }
  - { name: to-file, type: file, path: out.jsonl }
  - { name: to-fault, type: fault }
  - { name: to-group, type: group, members: [{ type: fault }, { type: fault }] }
  - { name: to-model, type: model, model: llmfake/chat }
  - { name: to-http, type: http, url: "http://{{env.DOWN}}" }
  - { name: to-https, type: https, url: "https://{{env.DOWN}}" }
  - { name: to-ws, type: ws, url: "ws://{{env.DOWN}}" }
  - { name: to-wss, type: wss, url: "wss://{{env.DOWN}}" }
  - { name: to-sse, type: sse, listen: *any, path: /sse }
  - { name: to-grpc, type: grpc, url: "grpc://{{env.DOWN}}", method: /shop.Orders/Add }
  - { name: to-tcp, type: tcp, url: "tcp://{{env.DOWN}}" }
  - { name: to-udp, type: udp, url: "udp://{{env.DOWN}}" }
  - { name: to-smtp, type: smtp, url: "smtp://{{env.DOWN}}", from: relay@example.com, to: [ops@example.com] }
  - { name: to-kafka, type: kafka, brokers: ["{{env.DOWN}}"], topic: out }
  - { name: to-nats, type: nats, url: "nats://{{env.DOWN}}", subject: out }
  - { name: to-jetstream, type: jetstream, url: "nats://{{env.DOWN}}", subject: out }
  - { name: to-mqtt, type: mqtt, url: "mqtt://{{env.DOWN}}", topic: out }
  - { name: to-amqp, type: amqp, url: "amqp://{{env.DOWN}}", routing_key: out }
  - { name: to-redis, type: redis, url: "redis://{{env.DOWN}}", stream: out }
  - { name: to-postgres, type: postgres, url: "postgres://{{env.DOWN}}/db", sql: "insert into t values ($1)", args: "[.]" }
  - { name: to-elasticsearch, type: elasticsearch, url: "http://{{env.DOWN}}", index: out }
  - { name: to-opensearch, type: opensearch, url: "http://{{env.DOWN}}", index: out }
  - { name: to-influxdb, type: influxdb, url: "http://{{env.DOWN}}", database: out }
  - { name: to-sqs, type: sqs, queue_url: *queue, aws: *aws }
  - { name: to-sns, type: sns, topic: "arn:aws:sns:eu-west-1:123456789012:out", aws: *aws }
  - { name: to-eventbridge, type: eventbridge, event_source: shop, detail_type: order, aws: *aws }
  - { name: to-s3, type: s3, bucket: archive, aws: *aws }
  - { name: to-pubsub, type: pubsub, topic: orders, gcp: *pubsub }
  - { name: to-gcs, type: gcs, bucket: archive, gcp: *gcs }
  - { name: to-servicebus, type: servicebus, queue: out, azure: *azure }
  - { name: to-eventhubs, type: eventhubs, topic: out, azure: *azure }

routes:
  - name: steps
    from: [stdin]
    transforms:
      - filter: has(msg.json.id)
      - validate: { schema: { type: object } }
      - enrich: { url: "http://{{env.DOWN}}", into: customer, on_error: skip }
      - lookup: { table: sites, key: "{{.json.id}}", into: site }
      - attributes: { set: { kind: order } }
      - split: "."
      - scrub: [email]
      - jq: "{id, card}"
      - redact: [$.card]
      - codec: json
      - headers: { set: { X-Kind: order } }
      - template: "{{.json.id}} {{.json.card}}"
      - parse: { regex: "^(?P<never>x)$", on_error: skip }
      - content_type: text/plain
    router:
      type: rules
      rules: [{ when: "false", to: [to-stderr] }]
      fallback:
        - { type: sticky, history: { key: "{{.id}}", ttl: 1h } }
        - { type: ai, model: llmfake-decisions/down, candidates: [{ name: to-file, description: Files }, { name: to-fault, description: Faults }] }
        - { type: static, to: [to-stdout] }
  - name: others
    from: [file, schedule, http, https, ws, wss, sse, openai, grpc, tcp, udp, kafka, nats, jetstream, mqtt, amqp, redis, postgres,
      sqs, sns, eventbridge, s3, pubsub, gcs, servicebus, eventhubs]
    to: [to-group, to-model, to-http, to-https, to-ws, to-wss, to-sse, to-grpc, to-tcp, to-udp, to-smtp, to-kafka, to-nats,
      to-jetstream, to-mqtt, to-amqp, to-redis, to-postgres, to-sqs, to-sns, to-eventbridge, to-s3, to-pubsub, to-gcs, to-servicebus, to-eventhubs,
      to-elasticsearch, to-opensearch, to-influxdb]

server: { admin: { disabled: true } }
