version: 1
name: bridge
sources:
  - {name: in, type: amqp, url: "amqp://127.0.0.1", queue: in}
destinations:
  - {name: out, type: amqp, url: "amqp://127.0.0.1", exchange: out, routing_key: "{{.subject}}"}
routes:
  - {name: all, from: [in], to: [out]}
