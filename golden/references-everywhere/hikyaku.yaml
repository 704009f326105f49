version: 1
name: references-everywhere
secrets:
  KEY: env:MISSING, env:API_KEY
defaults:
  deadline: "{{env.WAIT}}"
  retry:
    attempts: "{{env.COUNT}}"
    jitter: "{{env.JITTER}}"
    retry_on: [timeout, "{{env.TAG}}"]
  circuit_breaker: { enabled: "{{env.ON}}", failure_ratio: "{{env.RATIO}}" }
sources:
  - { name: in, type: stdin, max_body_bytes: "{{ env.COUNT }}KiB" }
destinations:
  - { name: flaky, type: fault, fault: { fail: "{{env.SHARE}}" }, retry: { attempts: 1 }, fallback: [out] }
  - name: out
    type: stdout
    format: "{{env.FORMAT}}"
    required: "{{env.ON}}"
    body: '{"key":"{{secrets.KEY}}","header":"{{header .headers "X-Region"}}","body":{{.bodyText}}}'
routes:
  - name: regional
    from: [in]
    filter: msg.json.region == "{{env.REGION}}" && msg.json.n >= {{env.COUNT}}
    transforms:
      - jq: '{n, label: "in {{env.REGION}}", limit: {{env.COUNT}}}'
      - headers: { set: { "X-{{env.HEADER}}": "{{env.REGION}}" } }
    to: [flaky]
server:
  admin: { disabled: true }
