# `hikyakuc test` runs these. Nothing is really sent.
tests:
  - name: an event goes to its customer's endpoint
    source: events
    body: { tenant: acme, type: invoice.paid }
    expect: { status: delivered, golden: acme.txt }

  - name: an event for a stranger is kept as a dead letter
    source: events
    body: { tenant: initech, type: invoice.paid }
    expect: { status: dead_lettered }
