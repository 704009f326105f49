version: 1
name: opensearch
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: opensearch, url: "https://search.example.com", index: "logs-{{.json.day}}", api_key: "{{env.KEY}}" }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
