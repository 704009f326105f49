version: 1
name: driver-kafka
sources:
  - { name: in, type: kafka, brokers: [kafka:9092], topic: orders, group: relay }
destinations:
  - { name: out, type: kafka, brokers: [kafka:9092], topic: copies, key: "{{.json.id}}" }
routes:
  - { name: all, from: [in], to: [out] }
server:
  admin: { disabled: true }
