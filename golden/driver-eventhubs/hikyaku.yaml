version: 1
name: driver-eventhubs
stores: [{ name: state, type: redis, addr: "localhost:6379" }]
sources:
  - { name: in, type: eventhubs, azure: { connection_string: "{{env.HUB}}" }, group: relay, start: earliest }
destinations:
  - { name: out, type: eventhubs, azure: { connection_string: "{{env.OTHER}}" }, topic: out, key: "{{.json.customer}}" }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
