# Keys that would be ignored, to the harm of messages.
version: 1
name: harmful-keys
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: http, url: "http://127.0.0.1/", tls: { ca_file: ca.pem } }
routes:
  - { name: a, from: [in], router: { type: static, to: [out], rules: [{ when: msg.json.ok, to: [out] }] } }
  - { name: b, from: [in], router: { type: rules, to: [out], shadow: true, rules: [{ when: msg.json.ok, to: [out] }] } }
  - { name: c, from: [in], router: { type: static, when: "", to: [out] } }
  - name: d
    from: [in]
    transforms: [{ codec: text, content_type: text/csv }]
    router: { type: sticky, default: [out], history: { key: .json.id, ttl: 1h, record: { summary: "{{.id}}" } } }
