version: 1
name: batches
sources:
  - { name: in, type: stdin }
egress: { allow: [example.com] }
destinations:
  - name: by-field
    type: https
    url: "https://example.com/t/{{.json.t}}"
    headers: { X-Topic: "{{.subject}}", X-Count: '{{index .attributes "batch.size"}}', X-Id: "{{.id}}" }
    body: '{"first": {{.json.id}}}'
    batch: {}
    fallback: [spare]
  - { name: spare, type: nats, url: "nats://127.0.0.1", subject: "orders.{{.json.t}}" }
  - name: whole
    type: https
    url: https://example.com/bulk
    body: '{"items": {{json .json}}, "ids": "{{range .json}}{{.id}} {{end}}"}'
    batch: { format: json_array }
    transforms: [{ template: "{{.json.t}}" }]
  - { name: each, type: kafka, brokers: ["127.0.0.1:9092"], topic: orders, key: "{{.json.t}}", batch: {} }
  - { name: objects, type: s3, bucket: archive, key: "{{.json.t}}/{{.id}}", headers: { Tenant: "{{.json.t}}" }, batch: {} }
routes:
  - { name: all, from: [in], to: [by-field, whole, each, objects] }
