version: 1
name: three-mistakes
sources:
  - { name: in, type: stdin }
destinations:
  - { name: billing, type: stdout, fromat: body }
routes:
  - name: big-orders
    from: [in]
    filter: msg.json.total > > 100
    to: [biling]
