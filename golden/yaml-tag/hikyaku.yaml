version: 1
name: yaml-tag
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - name: all
    from: [in]
    to: [out]
    filter: !has(msg.json.a) && true
  - name: spaced
    from: [in]
    to: [out]
    filter: ! has(msg.json.a)
  - name: doubled
    from: [in]
    to: [out]
    filter: !!has(msg.json.a)
