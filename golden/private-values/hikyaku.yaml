version: 1
name: private-values
sources:
  - { name: in, type: http, listen: ":8080", auth: { bearer: { tokens: [abc123, "{{env.TOKEN}}", "{{env.SPARE:-abc123}}"] } } }
destinations:
  - { name: crm, type: stdout, transforms: [{ redact: [$.card] }], fallback: [spill, vault] }
  - { name: spill, type: stdout }
  - { name: vault, type: stdout, transforms: [], fallback: [last] }
  - { name: last, type: stderr }
  - { name: header, type: http, url: "http://127.0.0.1/", headers: { Authorization: Bearer abc123, Idempotency-Key: fixed, X-Author: ann } }
  - { name: password, type: http, url: "http://relay:abc123@127.0.0.1/" }
  - { name: query, type: http, url: "http://127.0.0.1/?page=1&api_key=abc123" }
  - { name: path, type: https, url: "https://hooks.slack.com/services/T0/B0/abc123" }
  - { name: referred, type: http, url: "http://relay:{{env.PW}}@127.0.0.1/", headers: { Authorization: "Token {{env.API}}" } }
routes:
  - { name: all, from: [in], to: [crm], transforms: [{ headers: { set: { X-Api-Key: abc123 } } }] }
