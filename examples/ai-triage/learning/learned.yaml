# The last stage: the model is asked only about what is new.
include: [shared.yaml]

routes:
  - name: triage
    from: [tickets]
    router:
      type: learned
      text: "{{.json.text}}"
      weights: triage.weights
      precision: 0.97
      fallback:
        - type: ai
          state: "{{.json.text}}"
          candidates:
            - { name: billing, description: "Invoices, charges, refunds and payments" }
            - { name: shipping, description: "Parcels, delivery, tracking and couriers" }
            - { name: support, description: "Errors, crashes, passwords and login" }
          min_confidence: 0.5
          history: { key: "{{.json.customer}}", ttl: 30d, sticky: { enabled: true } }
          fallback:
            # While the model is down, a customer stays with the team that had them last.
            - { type: sticky, history: { key: "{{.json.customer}}" } }
            - { type: static, to: [front-desk] }
