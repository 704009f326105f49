tests:
  - name: the payload of a row is published with its type
    source: outbox
    body: { id: 1, aggregate: order-17, type: order.paid, payload: { total: 12.5 } }
    expect:
      status: delivered
      delivered:
        events:
          body: { total: 12.5 }
          headers: { Event-Type: order.paid }

  - name: a row stays in the table while Kafka is down
    source: outbox
    body: { id: 2, aggregate: order-17, type: order.sent, payload: {} }
    down: [events]
    expect: { status: waiting }
