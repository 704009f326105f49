version: 1
name: learned
sources: [{ name: in, type: stdin }]
destinations: [{ name: billing, type: stdout }]
routes:
  - { name: untrained, from: [in], router: { type: learned, weights: absent.weights, shadow: true } }
  - { name: damaged, from: [in], router: { type: learned, weights: hikyaku.yaml, fallback: [{ type: learned }] } }
  - name: renamed
    from: [in]
    router:
      type: learned
      weights: ../../internal/classifier/testdata/v1.weights
      model: llmfake/router
      history: { key: "{{.json.customer}}", ttl: 1h }
      fallback: [{ type: static, to: [billing], precision: 0.9 }]
