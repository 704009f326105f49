tests:
  - name: an order goes to the staging ledger
    source: hooks
    body: { id: o-1, lines: [{ price: 5, quantity: 1 }] }
    expect: { golden: testdata/staging.golden }
