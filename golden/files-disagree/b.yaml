name: two
secrets: { KEY: env:B }
buffer: { max_bytes: 1MB }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - { name: all, from: [in], to: [out] }
