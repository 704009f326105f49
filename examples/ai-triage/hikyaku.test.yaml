tests:
  - name: the model sends a refund to billing
    source: tickets
    body: { customer: c1, text: "Refunds of charges on two invoices" }
    expect:
      routes:
        triage: { router: ai, to: [billing] }

  - name: the front desk gets what the model is not sure of
    source: tickets
    body: { customer: c1, text: Hello }
    expect:
      routes:
        triage: { router: static, to: [front-desk] }

  # With decide, no model is asked, so a test needs no key.
  - name: a ticket is kept while its team is down
    source: tickets
    body: { customer: c1, text: It crashes }
    decide: { triage: [support] }
    down: [support]
    expect:
      status: waiting
