version: 1
name: sorter
sources: [{ name: in, type: stdin }]
destinations:
  - { name: billing, type: stdout, format: body, body: "billing: {{.json.text}}" }
  - { name: shipping, type: stdout, format: body, body: "shipping: {{.json.text}}" }
  - { name: desk, type: stdout, format: body, body: "desk: {{.json.text}}" }
routes:
  - name: triage
    from: [in]
    router:
      type: learned
      text: "{{.json.text}}"
      weights: ../../internal/classifier/testdata/v1.weights
      precision: 0.95
      audit: 0
      fallback: [{ type: static, to: [desk] }]
server: { admin: { disabled: true } }
