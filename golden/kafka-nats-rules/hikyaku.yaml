version: 1
name: rules
sources:
  - { name: a, type: kafka, brokers: ["kafka://k:9092", "k1:9092,k2:9092"], group: g }
  - { name: b, type: kafka, brokers: [k], topic: orders.*, topics: [], start: all, url: "kafka://k" }
  - { name: c, type: nats, url: "nats://n", subject: a.>.b, queue: two words, username: u, token: t }
  - { name: d, type: jetstream, url: "nats://n", stream: A.B, ack_wait: 10ms, password: p }
  - { name: e, type: jetstream, url: "nats://n", stream: JOBS, token: t, creds_file: f, reconnect: { backoff: 5s, max_backoff: 1s } }
destinations:
  - { name: f, type: kafka, brokers: [k], topic: two words, sasl: { mechanism: gssapi, username: u } }
  - { name: g, type: nats, url: "http://n", subject: a.* }
  - { name: h, type: jetstream, url: "nats://n", subject: jobs.done, stream: JOBS }
  - { name: i, type: jetstream, url: "nats://n", subject: kept.a, stream: KEPT }
  - { name: j, type: jetstream, url: "nats://n", subject: kept.b, stream: KEPT }
  - { name: k, type: jetstream, url: "nats://n", subject: kept.c, stream: KEPT, headers: { Nats-Msg-Id: "{{.id}}-k" } }
  - { name: l, type: kafka, brokers: [k], topic: t, url: "kafka://k" }
  - { name: m, type: nats, url: "nats://n1:4222, nats://n2:4222", subject: a }
  - { name: n, type: nats, url: "nats://n1:4222,n2:4222", subject: a }
routes:
  - { name: all, from: [a, b, c, d, e], to: [f, g, h, i, j, k, l, m, n] }
