include: [parts/common.yaml]
name: sharing
sources:
  - { name: in, type: stdin }
destinations:
  - { name: ledger, url: "https://staging.example.com/orders", use: [patient] }
routes:
  - { name: all, from: [in], transforms: [{ jq: { file: parts/order.jq } }], to: [ledger] }
