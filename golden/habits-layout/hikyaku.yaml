# Sections as Vector and Compose lay them out, and types as Benthos writes them.
version: 1
name: habits-layout
sources:
  - { name: in, stdin: {} }
destinations:
  - name: out
    http_client: { url: "http://127.0.0.1/" }
routes:
  all: { from: [in], to: [out] }
