name: folder-and-merges
destinations:
  - &lines { name: out, type: stdout, format: body }
  - &file { <<: *lines, name: odd, type: file, path: odd.jsonl }
  - { <<: [{ path: big.jsonl }, *file], name: big }
routes:
  - &route { name: all, from: [in], to: [out] }
  - { <<: *route, name: odd, filter: int(msg.json.n) % 2 == 1, to: [odd] }
---
routes:
  - { name: big, from: [in], filter: msg.json.n > 2, to: [big] }
