version: 1
name: fallback-cycles
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: fault, fallback: [second] }
  - { name: second, type: fault, fallback: [third] }
  - { name: third, type: fault, fallback: [out] }
  - { name: itself, type: fault, fallback: [itself] }
routes:
  - { name: all, from: [in], to: [out] }
