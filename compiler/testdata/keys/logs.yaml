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
    start: all
    ack_wait: 1m
    prefetch: 256
destinations:
  - name: log
    type: kafka
    brokers: [kafka-1]
    sasl: *sasl
    topic: "copy.{{.source}}"
    key: "{{.json.id}}"
    acks: leader
    compression: zstd
    body: "{{.json.data}}"
    headers: {tenant_id: a}
  - {name: live, type: nats, url: "wss://nats-1", creds_file: relay.creds, subject: "live.{{.source}}"}
  - {name: kept, type: jetstream, url: "nats://nats-1", subject: kept.all, stream: KEPT}
routes:
  - {name: all, from: [orders, more, events, jobs], to: [log, live, kept]}
