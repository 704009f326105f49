tests:
  - name: a paid order is trimmed and copied
    source: orders
    body: { id: o-1, status: paid, total: 42, customer: { id: c-7, email: c7@example.com } }
    expect:
      status: delivered
      delivered:
        paid:
          contains: { id: o-1, customer: c-7, total: 42 }

  - name: an open order is dropped
    source: orders
    body: { id: o-2, status: open, total: 5, customer: { id: c-7 } }
    expect: { status: filtered }
