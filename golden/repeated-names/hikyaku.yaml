version: 1
name: repeated-names
sources:
  - { name: in, type: stdin }
  - { name: in, type: file, path: a, path: b }
destinations:
  - { name: out, type: stdout }
  - { name: out, type: stderr }
routes:
  - { name: out, from: [in], to: [out] }
  - { name: out, from: [in], to: [out] }
