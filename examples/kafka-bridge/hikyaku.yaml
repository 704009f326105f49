# Copies the paid orders of one Kafka topic to another, trimmed and keyed by customer.
version: 1
name: kafka-bridge

sources:
  - name: orders
    type: kafka
    brokers: ["{{env.KAFKA_BROKER}}"]
    topic: orders
    # Replicas with the same group divide the partitions.
    group: kafka-bridge
    start: earliest

destinations:
  - name: paid
    type: kafka
    brokers: ["{{env.KAFKA_BROKER}}"]
    topic: orders.paid
    key: "{{.json.customer}}"
    compression: zstd
    batch: { max_messages: 500, max_wait: 20ms }

routes:
  - name: paid-orders
    from: [orders]
    filter: msg.json.status == "paid"
    transforms:
      - jq: "{id, customer: .customer.id, total}"
    to: [paid]

# Messages wait out an outage, and are not dead-lettered for it.
defaults: { on_outage: wait }

# An offset is committed once its order is in one of the two topics, or filtered out.
dead_letter:
  type: kafka
  brokers: ["{{env.KAFKA_BROKER}}"]
  topic: orders.dead
