version: 1
name: switch-and-common-tests
sources:
  - { name: in, type: stdin }
destinations:
  - { name: paid, type: file, path: paid.jsonl, format: body }
  - { name: billing, type: file, path: billing.jsonl, format: body }
  - { name: staff, type: file, path: staff.jsonl, format: body }
  - { name: missing, type: file, path: missing.jsonl, format: body }
  - { name: faults, type: file, path: faults.jsonl, format: body }
  - { name: out, type: stdout, format: body }
dead_letter: { type: file, path: dead.jsonl, format: body }
routes:
  - { name: paid, from: [in], filter: 'msg.json.type == "paid" && msg.json.live', on_filter_error: dead_letter, to: [paid] }
  - { name: staff, from: [in], filter: 'msg.json.email.matches("@example[.](com|org)$") && msg.json.live', on_filter_error: drop, to: [staff] }
  - name: billing
    from: [in]
    filter: msg.json.type in ["paid", "refund"] && !msg.json.email.matches("@example[.](com|org)$")
    on_filter_error: drop
    to: [billing]
  - name: calls
    from: [in]
    filter: '"call" == msg.json.type || msg.json.type == 7'
    on_filter_error: drop
    router:
      type: rules
      rules:
        - { when: msg.json.status == 404 || msg.json.status == 410, to: [missing] }
        - { when: msg.json.status >= 500, to: [faults] }
        - { when: msg.json.status == 503, to: [missing] }
        - { when: msg.json.status == 0 || msg.json.status == -0.0, to: [faults] }
      default: [out]
server:
  admin: { disabled: true }
