version: 1
name: traces
sources: [{ name: in, type: stdin }]
destinations: [{ name: out, type: stdout }]
routes: [{ name: all, from: [in], to: [out] }]
observability:
  otel:
    endpoint: collector.invalid:4318
    insecure: true
    headers: { X-Team: payments }
    service_name: ledger-relay
    sample_ratio: 0
