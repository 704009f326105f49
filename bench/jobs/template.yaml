version: 1
name: template
sources:
  - { name: events, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - name: all
    from: [events]
    to: [out]
    transforms:
      - headers:
          set: { X-Customer: "{{.json.data.customer.id}}", X-Kind: "{{upper .json.type}}" }
          remove: [X-Debug]
      - content_type: application/json
        template: >-
          {"to": {{json .json.data.customer.email}}, "kind": {{json (index .headers "X-Kind")}},
          "customer": {{json (index .headers "X-Customer")}}, "amount": {{json .json.data.amount}},
          "skus": [{{range $i, $item := .json.data.items}}{{if $i}}, {{end}}{{json $item.sku}}{{end}}]}
server:
  admin: { disabled: true }
