version: 1
name: prices
models:
  decision: llmfake-decisions/clef
  fallback: { decision: [llmfake-decisions/down] }
  prices:
    llmfake-decisions/clef: { input: 0.5, output: 0 }
    llmfake/chat: { input: -1 }
sources:
  - { name: in, type: stdin }
destinations:
  - { name: billing, type: stdout }
  - { name: returns, type: stdout }
routes:
  - name: triage
    from: [in]
    router:
      type: ai
      candidates: [{ name: billing, description: Invoices }, { name: returns, description: Refunds }]
      budget: { max_cost_per_day: 5 }
      fallback: [{ type: static, to: [billing] }]
