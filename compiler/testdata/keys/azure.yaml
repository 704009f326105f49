version: 1
name: azure
stores: [{name: state, type: redis, addr: "localhost:6379"}]
sources:
  - {name: queue, type: servicebus, azure: {connection_string: "{{env.BUS}}"}, queue: in, prefetch: 10, reconnect: {backoff: 1s}}
  - name: subscription
    type: servicebus
    azure: {namespace: shop.servicebus.windows.net, tenant_id: "{{env.TENANT}}", client_id: "{{env.CLIENT}}", client_secret: "{{env.SECRET}}"}
    topic: orders
    subscription: relay
  - {name: hub, type: eventhubs, azure: {namespace: shop.servicebus.windows.net}, topic: clicks, group: relay, start: earliest, state_store: state, reconnect: {backoff: 1s}}
destinations:
  - {name: sessions, type: servicebus, azure: {connection_string: "{{env.BUS}}"}, queue: out, group_id: "{{.json.customer}}"}
  - {name: topic, type: servicebus, azure: {connection_string: "{{env.BUS}}"}, topic: out, body: "{{.id}}", headers: {X-A: b}}
  - {name: events, type: eventhubs, azure: {connection_string: "{{env.HUB}}"}, topic: out, key: "{{.json.customer}}", body: "{{.id}}", headers: {X-A: b}}
routes:
  - {name: all, from: [queue, subscription, hub], to: [sessions, topic, events]}
