version: 1
name: references-refused
sources:
  - { name: in, type: "{{env.TYPE}}" }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - name: all
    from: [in]
    to: ["{{env.TARGET}}"]
    transforms:
      - codec: "{{env.CODEC}}"
      - validate: { schema: { const: "{{env.VALUE}}" } }
server:
  admin: { disabled: "{{env.QUIET}}" }
