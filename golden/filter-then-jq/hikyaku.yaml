version: 1
name: filter-then-jq
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - name: big-orders
    from: [in]
    filter: msg.source == "in" && msg.json.total > 100
    transforms:
      - jq: '{id, email: .customer.email}'
    to: [out]
server:
  admin: { disabled: true }
