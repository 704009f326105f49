version: 1
name: split
sources:
  - { name: events, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - name: big-invoices
    from: [events]
    transforms:
      - split: ".[]"
      - filter: msg.json.type.startsWith("invoice.") && msg.json.data.amount > 1000
      - jq: '{id, type, customer: .data.customer.id, email: .data.customer.email, amount: .data.amount, skus: [.data.items[].sku]}'
    to: [out]
server:
  admin: { disabled: true }
