sources:
  - { type: stdin }
  - { name: in, path: a }
  - { name: hook, type: http }
destinations:
  - { name: out, type: file }
  - { name: api, type: https, url: }
dead_letter: {}
routes:
  - { name: a, to: [out] }
  - { name: b, from: [], router: { rules: [to: [out]] } }
