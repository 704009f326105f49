# yaml-language-server: $schema=hikyaku.schema.json
#
# Has a model send each support ticket to a team. Run it, and try:
#   curl localhost:8080/tickets --json '{"text": "invoices and refunds"}'
version: 1
name: ai-triage

sources:
  - { name: tickets, type: http, listen: "127.0.0.1:8080", path: /tickets }

destinations:
  - { name: billing, type: stdout, format: body, body: "billing: {{.json.text}}" }
  - { name: support, type: stdout, format: body, body: "support: {{.json.text}}" }
  - { name: front-desk, type: stdout, format: body, body: "front-desk: {{.json.text}}" }

routes:
  - name: triage
    from: [tickets]
    router:
      type: ai
      # A stand-in that counts shared words and needs no key. Name a real model here.
      model: llmfake-decisions/clef
      instructions: Pick the team that should answer this ticket.
      input:
        redact: [$.email]
      candidates:
        - { name: billing, description: "Invoices, charges, refunds and payments" }
        - { name: support, description: "Errors, crashes, passwords and login" }
      min_confidence: 0.6
      # For when the model is down or not sure.
      fallback:
        - { type: static, to: [front-desk] }

# Messages wait out an outage, and are not dead-lettered for it.
defaults: { on_outage: wait }

dead_letter: { type: file, path: data/dead.jsonl }

server:
  admin: { listen: "127.0.0.1:9090" }
