version: 1
name: azure-mistakes
stores: [{ name: shared, type: redis, addr: "localhost:6379" }, { name: local, type: memory }]
sources:
  - { name: a, type: servicebus, queue: in }
  - { name: b, type: servicebus, azure: {}, topic: orders }
  - { name: c, type: servicebus, azure: { namespace: shop }, queue: in, subscription: relay, prefetch: 5001 }
  - { name: d, type: eventhubs, azure: { namespace: "sb://shop.servicebus.windows.net/" }, start: new }
  - { name: e, type: eventhubs, azure: { connection_string: "{{env.HUB}}" }, state_store: local }
destinations:
  - { name: f, type: servicebus, azure: { connection_string: "{{env.BUS}}", namespace: shop.servicebus.windows.net }, queue: out, topic: out }
  - { name: g, type: servicebus, azure: { connection_string: "{{env.BUS}}", client_id: relay }, queue: "{{.subject}}" }
  - { name: h, type: servicebus, azure: { namespace: shop.servicebus.windows.net, client_id: relay } }
  - { name: i, type: eventhubs, azure: { connection_string: shop }, partition_key: a }
routes:
  - { name: all, from: [a, b, c, d, e], to: [f, g, h, i] }
