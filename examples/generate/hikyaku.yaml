# A relay whose Go is checked in, under relay/. Run go generate after an edit.
version: 1
name: alerts

sources:
  - { name: readings, type: stdin }

destinations:
  - { name: out, type: stdout, format: body }

routes:
  - name: too-hot
    from: [readings]
    filter: msg.json.celsius > 80
    transforms:
      - jq: '{device, celsius}'
    to: [out]

defaults: { on_outage: wait }

server:
  admin: { disabled: true }
