version: 1
name: folder-and-merges
sources:
  - { name: in, type: stdin }
server:
  admin: { disabled: true }
