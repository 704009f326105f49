version: 1
name: keys
secrets: { KEY: "env:KEY" }
sources: [{ name: hook, type: stdin }]
destinations: [{ name: out, type: stdout }, { name: disk, type: stderr }]
routes:
  - name: steps
    from: [hook]
    filter: has(msg.json.a)
    on_filter_error: drop
    transforms:
      - filter: "true"
      - { jq: .a, content_type: text/plain }
      - { template: text, content_type: application/json }
      - headers: { set: { A: b }, add: { C: "{{.id}}" }, remove: [D] }
      - content_type: text/csv
      - redact: [$.a]
      - scrub: [email]
      - parse: { regex: "(?P<n>.*)", types: { n: number }, on_error: skip }
      - parse: { grok: "%{INT:n}" }
      - parse: { format: logfmt }
      - validate: { schema: {}, on_invalid: { to: [disk] } }
    to: [out]
  - name: routers
    from: [hook]
    router:
      type: rules
      when: "true"
      match: all
      rules: [{ when: "false", to: [out] }]
      default: [out]
      fallback: [{ type: static, to: [out] }]
