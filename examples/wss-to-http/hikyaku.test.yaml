tests:
  - name: a large trade is trimmed and forwarded
    source: feed
    body: { type: trade, symbol: ABC, price: 12.5, size: 250, venue: x }
    expect:
      status: delivered
      delivered:
        trades:
          contains: { symbol: ABC, size: 250 }

  - name: a small trade is dropped
    source: feed
    body: { type: trade, symbol: ABC, price: 12.5, size: 1 }
    expect: { status: filtered }

  - name: a heartbeat is dropped
    source: feed
    body: { type: heartbeat }
    expect: { status: filtered }
