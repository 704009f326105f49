version: 1
name: bad-merges
sources:
  - { name: in, type: stdin }
destinations:
  - { <<: stdout, name: out, type: stdout }
  - &base { name: a, type: stdout, timout: 1s }
  - { <<: *base, name: b }
routes:
  - { name: all, from: [in], to: [out] }
