version: 1
name: warnings-alone
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, timeout: 1s, url: "http://127.0.0.1/" }
dead_letter: { type: stderr, retry: { retry_on: [5xx] } }
routes:
  - name: all
    from: [in]
    on_filter_error: drop
    transforms:
      - { codec: text, content_type: text/csv }
      - headers:
          set:
            X-Note: |
              one line
    router:
      type: static
      to: [out]
      match: all
      fallback:
        - { type: rules, to: [out], rules: [{ when: msg.json.n + 1 > 2, to: [out] }] }
server:
  admin: { disabled: true, listen: "127.0.0.1:0" }
observability:
  metrics: { prometheus: true }
