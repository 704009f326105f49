version: 1
name: ai-rules
sources: [{ name: in, type: stdin, dedupe: { key: "{{.id}}", store: mian } }]
destinations: [{ name: a, type: stdout }, { name: b, type: stdout }]
stores:
  - { name: main, type: redis, key_prefix: "{x}" }
  - { name: both, type: redis, addr: "redis:6379", cluster: { addrs: ["redis:7000"] }, db: 1 }
routes:
  - { name: no-model, from: [in], router: { type: ai, candidates: [{ name: a, description: A }, { name: a, description: B }] } }
  - name: wrong-engine
    from: [in]
    router:
      type: ai
      model: anthropic/claude
      fallback_models: [typsafe/jev, "{{env.MODEL}}"]
      candidates: [{ name: a, description: A }, { name: b, description: B }]
      shadow: true
      history: { key: "{{.id}}", record: { state: summary } }
  - { name: no-history, from: [in], router: { type: sticky } }
