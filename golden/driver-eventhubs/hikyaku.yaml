version: 1
name: driver-eventhubs
sources:
  - { name: in, type: eventhubs, azure: { connection_string: "{{env.HUB}}" }, group: relay, start: earliest }
destinations:
  - { name: out, type: eventhubs, azure: { connection_string: "{{env.OTHER}}" }, topic: out, key: "{{.json.customer}}" }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
