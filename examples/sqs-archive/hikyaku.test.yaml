tests:
  - name: an order is archived
    source: orders
    body: { id: 17, total: 12.5, card: "4242424242424242" }
    expect:
      status: delivered
      delivered:
        archive:
          body: { id: 17, total: 12.5 }

  - name: a test order is dropped
    source: orders
    body: { id: 18, test: true }
    expect: { status: filtered }
