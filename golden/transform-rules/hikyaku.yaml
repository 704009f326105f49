version: 1
name: transform-rules
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - name: steps
    from: [in]
    to: [out]
    transforms:
      - {}
      - { jq: ., filter: "true" }
      - { validate: { schema: {} }, content_type: text/plain }
      - redact: []
      - validate: {}
      - validate: { schema: {}, file: a.json }
      - validate: { file: absent.json }
      - validate: { schema: { type: strin } }
      - filter: 1 + 1
      - filter: msg.subject.matches("(")
