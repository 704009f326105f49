version: 1
name: customers
tables:
  - { name: endpoints, file: endpoints.csv, key: tenant }
sources:
  - { name: events, type: http, listen: "{{env.LISTEN}}", ack: accepted }
destinations:
  - name: customers
    type: http
    per: { key: "{{.json.Tenant}}", table: endpoints }
    url: "{{.row.url}}"
    sign: { scheme: standard, secret: "{{.row.secret}}" }
routes:
  - { name: all, from: [events], to: [customers] }
egress: { allow: [127.0.0.1] }
buffer: { type: disk, path: buffer }
server:
  admin: { disabled: true }
