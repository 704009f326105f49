version: 1
name: transform-steps
sources:
  - { name: in, type: stdin }
destinations:
  - name: out
    type: stdout
    format: body
    body: '{"tenant":"{{header .headers "x-tenant"}}","type":"{{.contentType}}","text":"{{.bodyText}}"}'
  - { name: invalid, type: file, path: invalid.jsonl, format: body }
routes:
  - name: people
    from: [in]
    transforms:
      - validate: { file: person.json, on_invalid: { to: [invalid] } }
      - filter: '!has(msg.json.test)'
      - redact: [$.card]
      - headers: { set: { X-Tenant: "{{lower .json.tenant}}" } }
      - codec: json
      - { template: "{{.json.name}} pays with {{.json.card}}", content_type: text/plain }
    to: [out]
server:
  admin: { disabled: true }
