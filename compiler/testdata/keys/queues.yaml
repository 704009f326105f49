version: 1
name: queues
secrets: {KEY: "env:KEY"}
sources:
  - name: devices
    type: mqtt
    url: mqtts://a.example.com
    failover_urls: ["wss://b.example.com/mqtt"]
    username: relay
    password: "{{secrets.KEY}}"
    tls: {ca_file: ca.pem}
    protocol_version: 5
    client_id: "relay-{{env.HOSTNAME}}"
    qos: 2
    keepalive: 10s
    topics: [a/+/b, "c/#"]
    group: relays
    session_expiry: 1h
    prefetch: 100
    reconnect: {backoff: 1s}
  - {name: old, type: mqtt, url: "mqtt://a.example.com", protocol_version: 3.1.1, topic: a, clean_session: true}
  - name: jobs
    type: amqp
    url: amqps://a.example.com/vhost
    failover_urls: ["amqps://b.example.com/vhost"]
    username: relay
    password: "{{secrets.KEY}}"
    tls: {ca_file: ca.pem}
    queue: jobs
    declare: true
    exchange: events
    routing_key: "job.*"
    prefetch: 10
    reconnect: {backoff: 1s}
  - name: entries
    type: redis
    url: rediss://a.example.com/1
    failover_urls: ["rediss://b.example.com/1"]
    username: relay
    password: "{{secrets.KEY}}"
    tls: {ca_file: ca.pem}
    stream: events
    group: relays
    consumer: one
    start: earliest
    prefetch: 10
    ack_wait: 1m
    reconnect: {backoff: 1s}
  - {name: news, type: redis, url: "redis://a.example.com", channel: "news.*"}
destinations:
  - {name: state, type: mqtt, url: "mqtts://a.example.com", topic: "state/{{.json.id}}", retain: true, client_id: writer, qos: 0, keepalive: 10s, username: relay, password: "{{secrets.KEY}}", tls: {ca_file: ca.pem}, body: "{{.json.state}}", headers: {X-A: b}}
  - {name: work, type: amqp, url: "amqps://a.example.com", exchange: work, routing_key: "{{.subject}}", declare: true, persistent: false, mandatory: true, username: relay, password: "{{secrets.KEY}}", tls: {ca_file: ca.pem}, body: "{{.id}}", headers: {X-A: b}}
  - {name: log, type: redis, url: "rediss://a.example.com", stream: log, max_len: 1000, username: relay, password: "{{secrets.KEY}}", tls: {ca_file: ca.pem}, body: "{{.id}}", headers: {X-A: b}}
  - {name: live, type: redis, url: "redis://a.example.com", channel: "live.{{.subject}}"}
routes:
  - {name: all, from: [devices, old, jobs, entries, news], to: [state, work, log, live]}
