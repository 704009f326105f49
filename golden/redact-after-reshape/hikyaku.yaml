# A step before redact fails, and the dead letter still has the card where the sender put it.
version: 1
name: redact-after-reshape
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
dead_letter: { type: stdout, format: body }
routes:
  - name: all
    from: [in]
    transforms:
      - jq: "{card: .payment.card, total: (.total | tonumber)}"
      - redact: [$.card]
    to: [out]
server: { admin: { disabled: true } }
