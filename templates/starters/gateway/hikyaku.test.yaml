# `hikyakuc test` runs these. Nothing is really sent.
tests:
  - name: a payment reaches the ledger
    source: hooks
    body: { id: evt_1, type: payment.succeeded, amount: 250 }
    expect:
      status: delivered
      to: [ledger, archive]
      delivered:
        ledger: { body: { id: evt_1, amount: 250 } }

  - name: a payment without an amount becomes a dead letter
    source: hooks
    body: { id: evt_2, type: payment.succeeded }
    expect:
      status: dead_lettered

  - name: other events are only archived
    source: hooks
    body: { id: evt_3, type: customer.created }
    expect:
      to: [archive]
