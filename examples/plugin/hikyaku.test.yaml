tests:
  - name: the card is hidden
    source: inbox
    body: { n: 1, card: "4242" }
    expect:
      delivered:
        outbox:
          body: { n: 1, card: "[redacted]" }
