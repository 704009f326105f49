# Keys and types as Benthos, Vector and Compose name them.
version: 1
name: habits-keys
input: { stdin: {} }
pipeline: { processors: [] }
sinks: {}
transforms: []
environment: { LEVEL: debug }
sources:
  - { name: a, type: http_server, address: ":8080" }
  - { name: b, type: http, address: ":8081" }
  - { name: c, type: pulsar }
  - { name: d, type: kafka, bootstrap_servers: "127.0.0.1:9092", topic: t, group_id: g }
  - { name: e, type: kafka, addresses: ["127.0.0.1:9092"], topic: t, consumer_group: g }
  - { name: f, type: file, include: [in.log] }
  - { name: forgotten, type: stdin, label: lines }
destinations:
  - { name: a, type: console }
  - { name: b, type: http, uri: "http://127.0.0.1/", verb: PUT }
  - { name: c, type: stdout, inputs: [a], encoding: { codec: json } }
  - { name: d, type: http, url: "http://127.0.0.1/", retries: 3, max_in_flight: 8, batching: { count: 10 } }
  - { name: e, type: http, url: "http://127.0.0.1/", headers: ["X-Zone=eu"], timeout: 30 }
  - { name: f, type: http, url: "http://127.0.0.1/", username: relay }
  - { name: g, type: file, path: out.log, headers: { X-Zone: eu } }
  - { name: h, type: https, url: "https://127.0.0.1/", sign: , tls: true }
routes:
  - { name: all, from: [a, b, c, d, e, f], to: a }
  - { name: more, from: [a], to: [a], processors: [], condition: msg.json.ok }
