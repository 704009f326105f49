version: 1
name: bad-secrets
secrets:
  PASTED: hunter2
  KIND: evn:TOKEN
  EMPTY: ""
  api-key: env:KEY
  MIXED: hunter2{{env.REST}}
  LISTED: [hunter2]
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: file, path: "{{secrets.UNDECLARED}}/{{env.a-b}}" }
routes:
  - { name: all, from: [in], to: [out] }
