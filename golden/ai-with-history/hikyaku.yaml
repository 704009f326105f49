# A follow-up sticks, a repeat is dropped, and only the memory store is linked.
version: 1
name: ai-with-history
sources:
  - { name: in, type: stdin, dedupe: { key: "{{.json.n}}" } }
destinations:
  - { name: fruit, type: stdout, format: body, body: "fruit {{.json.n}}" }
  - { name: tools, type: stdout, format: body, body: "tools {{.json.n}}" }
routes:
  - name: sort
    from: [in]
    router:
      type: ai
      model: llmfake-decisions/clef
      candidates:
        - { name: fruit, description: apples and pears }
        - { name: tools, description: hammers and saws }
      history: { key: "{{.json.who}}", ttl: 1h, sticky: { enabled: true, mode: always_last } }
server: { admin: { disabled: true } }
