version: 1
name: queues
sources:
  - {name: a, type: mqtt, url: "mqtt://broker", topic: a/b#, topics: [a/+, "#/a"], keepalive: 10ms}
  - {name: b, type: mqtt, url: "mqtt://broker", protocol_version: 3.1.1, topic: a, group: g, prefetch: 5}
  - {name: c, type: mqtt, url: "mqtt://broker", topic: a, group: g/h, clean_session: true, session_expiry: 1h}
  - {name: d, type: mqtt, url: "http://broker", qos: 3, prefetch: 70000}
  - {name: e, type: amqp, url: "amqp://broker", queue: q, exchange: x, tls: {enabled: true}}
  - {name: f, type: amqp, url: "amqp://broker", queue: q, routing_key: k, ack: accepted}
  - {name: g, type: redis, url: "redis://broker", channel: c, group: g, ack: accepted}
  - {name: h, type: redis, url: "redis://broker", stream: s}
destinations:
  - {name: a, type: mqtt, url: "tcp://broker:1883", topic: a/+, client_id: hikyaku-queues-a}
  - {name: j, type: mqtt, url: "mqtt://broker", topic: a, protocol_version: 3.1.1, headers: {A: b}}
  - {name: k, type: amqp, url: "amqp://broker"}
  - {name: l, type: amqp, url: "amqp://broker", routing_key: q, declare: true}
  - {name: m, type: redis, url: "redis://broker", channel: c, max_len: 5, headers: {A: b}}
  - {name: n, type: redis, url: "redis://broker", stream: "{{.subject}}"}
dead_letter: {type: redis, url: "redis://broker"}
routes:
  - {name: all, from: [a, b, c, d, e, f, g, h], to: [a, j, k, l, m, n]}
