version: 1
name: redact
sources:
  - { name: events, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - name: all
    from: [events]
    to: [out]
    transforms:
      - redact: [$.data.customer.email, $.data.customer.address, $.request.idempotency_key]
server:
  admin: { disabled: true }
