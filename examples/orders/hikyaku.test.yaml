tests:
  - name: a paid order reaches the ledger without its card number
    source: shop
    body: { id: 9007199254740993, status: paid, email: a@example.com, card: { number: "4242424242424242" }, items: [{ cents: 1250, quantity: 2 }] }
    expect:
      to: [ledger]
      delivered:
        ledger:
          body: { order: 9007199254740993, card: { number: "[redacted]" }, total: 2500 }

  - name: a large order is reviewed too
    source: shop
    body: { id: 2, status: paid, email: a@example.com, items: [{ cents: 89900, quantity: 1 }] }
    expect:
      status: delivered
      to: [ledger, review]

  - name: test traffic is dropped
    source: shop
    body: { id: 3, status: paid, email: qa@test.invalid, items: [] }
    expect:
      status: filtered
