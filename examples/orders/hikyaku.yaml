# Reads orders from stdin, drops test traffic, hides card numbers, and sends
# large orders for review. The review service is a fault destination that fails
# twice, so the log shows a retry.
version: 1
name: orders

sources:
  - { name: shop, type: stdin }

destinations:
  - name: ledger
    type: stdout
    format: body
    transforms:
      - jq: '{order: .id, card, total: ([.items[] | .cents * .quantity] | add)}'
  - name: review
    type: fault
    fault: { fail_first: 2 }
    retry: { backoff: 50ms }

routes:
  - name: paid-orders
    from: [shop]
    filter: msg.json.status == "paid" && !msg.json.email.endsWith("@test.invalid")
    transforms:
      - redact: [$.card.number]
    router:
      type: rules
      rules:
        - when: msg.json.items.exists(item, item.cents >= 50000)
          to: [ledger, review]
      default: [ledger]

# Messages wait out an outage, even if a dead_letter is added.
defaults: { on_outage: wait }

server:
  admin: { disabled: true }
