# What the three stages of docs/guides/learning.md have in common.
version: 1
name: ai-triage

sources:
  - { name: tickets, type: http, listen: "127.0.0.1:8080" }

destinations:
  - { name: billing, type: stdout, format: body, body: "billing: {{.json.text}}" }
  - { name: shipping, type: stdout, format: body, body: "shipping: {{.json.text}}" }
  - { name: support, type: stdout, format: body, body: "support: {{.json.text}}" }
  - { name: front-desk, type: stdout, format: body, body: "front-desk: {{.json.text}}" }

# History must outlast a new build.
stores:
  - { name: redis, type: redis, addr: "127.0.0.1:6390", timeout: 1s }

# llmfake counts shared words, and needs no key. With MODEL=down it never answers.
models:
  decision: "llmfake-decisions/{{env.MODEL:-clef}}"
  retry: { attempts: 1 }

server:
  admin: { listen: "127.0.0.1:9090" }
