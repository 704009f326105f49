version: 1
name: logs
secrets: {KEY: "env:KEY"}
sources:
  - name: orders
    type: kafka
    brokers: [kafka-1:9093, kafka-2]
    client_id: orders
    sasl: &sasl {mechanism: scram-sha-512, username: relay, password: "{{secrets.KEY}}"}
    tls: {enabled: true}
    topic: orders
    group: relay
    start: earliest
    prefetch: 500
    reconnect: {backoff: 1s, max_backoff: 1m, jitter: equal, max_attempts: 5}
  - {name: more, type: kafka, brokers: [kafka-1], topics: [a, b], group: more}
  - name: events
    type: nats
    url: tls://nats-1:4222
    username: relay
    password: "{{secrets.KEY}}"
    tls: {ca_file: ca.pem}
    subject: events.>
    queue: relays
    prefetch: 1000
    failover_urls: [tls://nats-2:4222]
    reconnect: {backoff: 1s}
  - name: jobs
    type: jetstream
    url: nats://nats-1
    token: "{{secrets.KEY}}"
    stream: JOBS
    subject: jobs.*
    durable: relay
    tls: {enabled: true}
    failover_urls: [nats://nats-2]
    reconnect: {backoff: 1s}
    start: all
    ack_wait: 1m
    prefetch: 256
  - {name: by-token, type: nats, url: "nats://nats-1", subject: a, token: "{{secrets.KEY}}"}
  - {name: by-file, type: nats, url: "nats://nats-1", subject: a, creds_file: relay.creds}
  - {name: kept-by-user, type: jetstream, url: "nats://nats-1", stream: A, durable: a, username: relay, password: "{{secrets.KEY}}"}
  - {name: kept-by-file, type: jetstream, url: "nats://nats-1", stream: B, durable: b, creds_file: relay.creds}
destinations:
  - name: log
    type: kafka
    brokers: [kafka-1]
    sasl: *sasl
    client_id: copies
    tls: {enabled: true}
    topic: "copy.{{.source}}"
    key: "{{.json.id}}"
    acks: leader
    max_message_bytes: 5MB
    compression: zstd
    body: "{{.json.data}}"
    headers: {tenant_id: a}
  - {name: live, type: nats, url: "wss://nats-1", creds_file: relay.creds, subject: "live.{{.source}}", tls: {ca_file: ca.pem}, body: "{{.id}}", headers: {X-A: b}}
  - {name: kept, type: jetstream, url: "nats://nats-1", subject: kept.all, stream: KEPT, creds_file: relay.creds, tls: {ca_file: ca.pem}, body: "{{.id}}", headers: {X-A: b}}
  - {name: as-user, type: nats, url: "nats://nats-1", subject: b, username: relay, password: "{{secrets.KEY}}"}
  - {name: as-token, type: nats, url: "nats://nats-1", subject: b, token: "{{secrets.KEY}}"}
  - {name: kept-as-user, type: jetstream, url: "nats://nats-1", subject: b, username: relay, password: "{{secrets.KEY}}"}
  - {name: kept-as-token, type: jetstream, url: "nats://nats-2", subject: b, token: "{{secrets.KEY}}"}
routes:
  - {name: all, from: [orders, more, events, jobs, by-token, by-file, kept-by-user, kept-by-file], to: [log, live, kept, as-user, as-token, kept-as-user, kept-as-token]}
