version: 1
name: per
tables:
  - { name: endpoints, file: endpoints.csv, key: tenant }
sources:
  - { name: in, type: stdin }
destinations:
  - name: customers
    type: https
    per: { key: "{{.json.tenant}}", table: endpoints, concurrency: 4 }
    url: "{{.row.url}}"
    sign: { scheme: standard, secret: "{{.row.secret}}", previous_secret: "{{env.OLD}}" }
routes:
  - { name: all, from: [in], to: [customers] }
