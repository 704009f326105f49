version: 1
name: bridge
sources:
  - {name: in, type: mqtt, url: "mqtt://127.0.0.1", topic: "in/#"}
destinations:
  - {name: out, type: mqtt, url: "mqtt://127.0.0.1", topic: "out/{{.subject}}"}
routes:
  - {name: all, from: [in], to: [out]}
