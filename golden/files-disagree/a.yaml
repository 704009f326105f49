version: 1
name: one
secrets: { KEY: env:A }
buffer: { size: 1 }
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
