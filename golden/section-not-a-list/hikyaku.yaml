version: 1
name: section-not-a-list
sources: { name: in, type: stdin }
destination:
  - { name: out, type: stdout }
routes:
  - { name: all, from: [in], to: [out] }
