# What the team's relays have in common. A relay gets a preset only if it uses it.
secrets:
  INBOUND: env:INBOUND_TOKEN
  ADMIN: env:ADMIN_TOKEN

presets:
  internal-auth:
    auth: { bearer: { tokens: ["{{secrets.INBOUND}}"] } }
  patient:
    retry: { attempts: 8, backoff: 200ms, max_backoff: 30s }
  accounting:
    headers: { X-Books: retail }
    rate_limit: { per_second: 500 }

defaults: { on_outage: wait }

dead_letter: { type: file, path: "{{env.DEAD_LETTERS:-data/dead.jsonl}}" }

server:
  admin: { token: "{{secrets.ADMIN}}" }
