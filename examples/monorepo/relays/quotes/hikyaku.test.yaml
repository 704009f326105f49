tests:
  - name: a large quote gets a discount
    source: requests
    body: { customer: c-7, lines: [{ price: 250, quantity: 4 }] }
    expect: { golden: testdata/discount.golden }
  - name: an empty quote is dropped
    source: requests
    body: { customer: c-7, lines: [] }
    expect: { to: [] }
