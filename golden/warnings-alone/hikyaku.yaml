version: 1
name: warnings-alone
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, timeout: 1s, qos: 1 }
dead_letter: { type: stderr, retry: { retry_on: [5xx] } }
routes:
  - name: all
    from: [in]
    on_filter_error: drop
    transforms:
      - jq: .items[]
    router:
      type: static
      to: [out]
      match: all
      fallback:
        - { type: rules, rules: [{ when: msg.json.n > 2, to: [out] }] }
server:
  admin: { disabled: true, listen: "127.0.0.1:0" }
observability:
  metrics: { prometheus: true }
