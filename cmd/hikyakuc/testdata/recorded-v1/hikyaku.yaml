version: 1
name: ai-triage

sources:
  - { name: tickets, type: http, listen: "127.0.0.1:8080" }

destinations:
  - { name: billing, type: stdout, format: body, body: "billing: {{.json.text}}" }
  - { name: shipping, type: stdout, format: body, body: "shipping: {{.json.text}}" }
  - { name: support, type: stdout, format: body, body: "support: {{.json.text}}" }
  - { name: front-desk, type: stdout, format: body, body: "front-desk: {{.json.text}}" }

routes:
  - name: triage
    from: [tickets]
    router:
      type: ai
      model: typesafe/jev
      instructions: These are messages to an online shop. Pick the team that should answer.
      input:
        redact: [$.email]
      candidates:
        - { name: billing, description: "Invoices, charges, refunds and payments" }
        - { name: shipping, description: "Parcels, delivery, tracking and couriers" }
        - { name: support, description: "Errors, crashes, passwords and login" }
      min_confidence: 0.5
      history:
        key: "{{.json.customer}}"
        ttl: 7d
        sticky: { enabled: true }
      fallback:
        - { type: static, to: [front-desk] }

server:
  admin: { listen: "127.0.0.1:9090" }
