version: 1
name: aggregate
sources:
  - { name: events, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - name: all
    from: [events]
    to: [out]
    transforms:
      - jq: |
          {id, total: ([.data.items[] | .quantity * .unit_amount] | add),
           products: (.data.items | group_by(.description) | map({name: .[0].description, units: (map(.quantity) | add)}))}
server:
  admin: { disabled: true }
