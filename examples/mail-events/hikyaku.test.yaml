tests:
  - name: of an array, only the failures are stored
    source: provider
    body:
      - { id: e1, email: a@example.com, event: delivered, timestamp: 1750000000 }
      - { id: e2, email: b@example.com, event: bounce, timestamp: 1750000001 }
      - { id: e3, email: c@example.com, event: spamreport, timestamp: 1750000002 }
    expect: { status: delivered, golden: failures.txt }

  - name: an array with no failure stores nothing
    source: provider
    body: [{ id: e4, email: a@example.com, event: open, timestamp: 1750000003 }]
    expect: { status: filtered }
