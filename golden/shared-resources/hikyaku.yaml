version: 1
name: shared-resources
sources:
  - { name: in, type: stdin }
  - { name: again, type: stdin }
  - { name: a, type: http, listen: ":8080" }
  - { name: b, type: http, listen: ":8080", path: / }
  - { name: c, type: http, listen: "127.0.0.1:8080", path: /c }
  - { name: d, type: http, listen: "127.0.0.1:9090" }
  - { name: tail, type: file, path: log.jsonl, follow: true }
destinations:
  - { name: out, type: file, path: ./log.jsonl }
routes:
  - { name: loop, from: [tail], to: [out] }
  - { name: rest, from: [in, again, a, b, c, d], to: [out] }
