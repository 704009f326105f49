tests:
  - name: a payment reaches the ledger and the audit file
    source: stripe
    body:
      id: evt_1
      type: payment_intent.succeeded
      data: { object: { id: pi_1, amount: 2000, currency: eur, client_secret: hidden } }
    expect:
      status: delivered
      to: [ledger, audit]
      delivered:
        ledger:
          body: { id: evt_1, type: payment_intent.succeeded, payment: pi_1, amount: 2000, currency: eur }

  - name: other events are dropped
    source: stripe
    body: { id: evt_2, type: customer.created, data: { object: { id: cus_1 } } }
    expect:
      status: filtered

  - name: a forged event is refused
    source: stripe
    headers: { Stripe-Signature: "t=1,v1=00" }
    body: { id: evt_3, type: payment_intent.succeeded }
    expect:
      status: unauthorized
