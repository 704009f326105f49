# `hikyakuc test` runs these. Nothing is really sent.
tests:
  - name: an order is archived and passed on
    source: hooks
    body: { type: order.paid, id: 7, total: 250 }
    expect:
      status: delivered
      to: [archive, orders]
      delivered:
        orders: { body: { order: 7, total: 250 } }

  - name: other events are only archived
    source: hooks
    body: { type: user.created }
    expect:
      to: [archive]

  - name: an order spills while its destination is down
    source: hooks
    body: { type: order.paid, id: 8, total: 10 }
    down: [orders]
    expect:
      status: delivered
      delivered:
        orders: { via: spill }
