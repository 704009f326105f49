# Sends each support ticket to a team, and remembers where each customer's went.
# The model is llmfake, a stand-in that counts shared words, so this runs with no
# key and no server. docs/guides/ai.md walks through it.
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
      model: llmfake-decisions/clef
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
      # For when the model is down or not sure.
      fallback:
        - { type: static, to: [front-desk] }

# Messages wait out an outage, even if a dead_letter is added.
defaults: { on_outage: wait }

server:
  admin: { listen: "127.0.0.1:9090" }
