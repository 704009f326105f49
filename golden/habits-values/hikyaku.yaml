# Values that are valid here, and mean something else in other tools.
version: 1
name: habits-values
sources:
  - { name: s1, type: http, listen: "8080:8080" }
  - { name: s2, type: http, listen: ":8081", path: "/hooks/:id" }
  - { name: s3, type: http, listen: ":8082", path: "/hooks/*" }
  - { name: s4, type: http, listen: ":8083", path: "/hooks/{id}" }
  - { name: s5, type: mqtt, url: "tcp://127.0.0.1:1883", topic: "devices/*" }
  - { name: s6, type: mqtt, url: "mqtt://127.0.0.1:1883", topic: "a/b,c/d" }
  - { name: s7, type: nats, url: "nats://127.0.0.1:4222", subject: "orders.#" }
  - { name: s8, type: redis, url: "redis://127.0.0.1", stream: "jobs-*", group: g }
  - { name: s9, type: schedule, interval: 5s, body: "root = {}" }
destinations:
  - { name: out, type: stdout }
  - { name: d1, type: http, url: "http://127.0.0.1/x", headers: {X-Id: .json.id} }
  - { name: d2, type: http, url: "http://127.0.0.1/x", headers: {X-Id: "%{id}"} }
  - { name: d3, type: http, url: "http://127.0.0.1/x", body: .message }
  - { name: d4, type: http, url: "http://127.0.0.1/x", body: "root = this" }
  - { name: d5, type: http, url: "http://127.0.0.1/users/{id}" }
  - { name: d6, type: http, url: "http://127.0.0.1/users/:id" }
  - { name: d7, type: http, url: "http://127.0.0.1/x", retry: {attempts: 0} }
  - { name: d8, type: http, url: "http://127.0.0.1/x", timeout: 0 }
  - { name: d9, type: http, url: "http://127.0.0.1/x", content_type: application/json }
  - { name: d10, type: kafka, brokers: ["127.0.0.1:9092"], topic: t, key: user_id }
  - { name: d11, type: kafka, brokers: ["127.0.0.1:9092"], topic: t, key: .json.user_id }
  - { name: d12, type: s3, bucket: logs, compression: gzip }
  - { name: d13, type: file, path: out.log.gz }
  - { name: d14, type: file, path: out/ }
  - { name: d15, type: http, url: "http://127.0.0.1/x", body: "text={{.json.text}}" }
routes:
  - { name: all, from: [s1, s2, s3, s4, s5, s6, s7, s8, s9], to: [out] }
  - { name: r1, from: [s1], to: [out], filter: 'msg.headers["X-Count"] == 5' }
  - { name: r2, from: [s1], to: [out], filter: 'msg.attributes["kafka_key"] == "a"' }
  - { name: r3, from: [s1], to: [out], transforms: [{jq: ".level == \"error\""}] }
  - { name: r4, from: [s1], to: [out], transforms: [{jq: ".json.id"}] }
  - { name: r5, from: [s1], to: [out], transforms: [{jq: "del(.a)\n.b = 2"}] }
  - { name: r6, from: [s1], to: [out], transforms: [{redact: ["$.json.card"]}] }
  - { name: r7, from: [s1], to: [out], transforms: [{headers: {remove: ["X-*"]}}] }
  - { name: r8, from: [s1], to: [out], transforms: [{template: "payload={{json .json}}"}] }
  - { name: r9, from: [s1], to: [out], transforms: [{enrich: {url: "http://127.0.0.1/users/{id}", into: user}}] }
