version: 1
name: driver-servicebus
sources:
  - { name: in, type: servicebus, azure: { connection_string: "{{env.BUS}}" }, topic: orders, subscription: relay, prefetch: 200 }
destinations:
  - { name: out, type: servicebus, azure: { connection_string: "{{env.BUS}}" }, queue: out, group_id: "{{.json.customer}}" }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
