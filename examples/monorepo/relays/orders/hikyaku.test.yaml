tests:
  - name: an order is booked in cents
    source: hooks
    headers: { Authorization: "Bearer {{secrets.INBOUND}}" }
    body: { id: o-1, lines: [{ price: 19.99, quantity: 2 }, { price: 5, quantity: 1 }] }
    expect: { golden: testdata/order.golden }
  - name: a stranger is refused
    source: hooks
    headers: { Authorization: Bearer wrong }
    expect: { status: unauthorized }
