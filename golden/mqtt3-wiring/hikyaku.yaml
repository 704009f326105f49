version: 1
name: bridge
sources:
  - {name: in, type: mqtt, url: "mqtt://127.0.0.1", protocol_version: 3.1.1, topic: "in/#", qos: 0}
destinations:
  - {name: out, type: mqtt, url: "mqtt://127.0.0.1", protocol_version: 3.1.1, topic: out}
routes:
  - {name: all, from: [in], to: [out]}
