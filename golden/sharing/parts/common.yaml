version: 1
secrets: { UNUSED: "env:UNUSED" }
presets:
  patient: { retry: { attempts: 8 } }
  unused: { timeout: 1s }
destinations:
  - { name: ledger, type: https, url: "https://example.com/orders", body: { file: body.tmpl } }
