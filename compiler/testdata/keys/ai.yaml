version: 1
name: keys
secrets: { KEY: "env:KEY" }
models:
  prices: { llmfake-decisions/down: { input: 1, output: 2 }, llmfake-decisions/clef: { input: 0, output: 0.5 } }
sources: [{ name: hook, type: stdin }]
destinations: [{ name: out, type: stdout }, { name: disk, type: stderr }]
stores: [{ name: local, type: memory }]
routes:
  - name: smart
    from: [hook]
    router:
      type: ai
      engine: decision
      model: llmfake-decisions/down
      fallback_models: [llmfake-decisions/clef]
      instructions: Pick.
      state: "{{.bodyText}}"
      state_json: true
      candidates: [{ name: out, description: Out }, { name: disk, description: Disk }]
      multi: false
      min_confidence: 0.5
      min_margin: 0.1
      input: { max_bytes: 1KiB, redact: [$.a], scrub: [email], headers: [A] }
      timeout: 1s
      cache: { key: "{{.id}}", ttl: 1m, size: 1, store: local }
      on_low_confidence: [out]
      fallback_on_low_confidence: false
      shadow: false
      budget: { max_calls_per_minute: 1, max_tokens_per_hour: 1, max_cost_per_day: 0.5, store: local }
      history:
        key: "{{.id}}"
        window: { max_entries: 1, max_age: 1h }
        ttl: 1d
        store: local
        record: { state: summary, summary: "{{.id}}" }
        sticky: { enabled: true, mode: model, follow_up_threshold: 0.5 }
        on_store_error: fallback
