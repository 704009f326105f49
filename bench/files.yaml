version: 1
name: files
sources:
  - { name: in, type: file, path: "{{env.IN}}", format: "{{env.FORMAT}}", follow: "{{env.FOLLOW}}" }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - { name: all, from: [in], to: [out] }
server:
  admin: { disabled: true }
