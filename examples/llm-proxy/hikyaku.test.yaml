tests:
  - name: any other name gets the fast model
    source: api
    subject: gpt-4o
    body: { model: gpt-4o, messages: [{ role: user, content: Hello }] }
    expect:
      to: [audit, fast]

  - name: the fast model stands in for the smart one
    source: api
    subject: smart
    body: { model: smart, messages: [{ role: user, content: Hello }] }
    down: [smart]
    expect:
      status: delivered
      delivered:
        smart: { via: fast }
