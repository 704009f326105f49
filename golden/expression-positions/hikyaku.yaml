version: 1
name: expression-positions
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - name: styles
    from: [in]
    to: [out]
    transforms:
      - filter: msg.json.a == 1 && msg.plain
      - filter: msg.json.a == 1 &&
          msg.continued
      - filter: 'msg.json.a == ''it'' && msg.single'
      - filter: "msg.json.a == \"\u00e9\x41\"\t&& \
          msg.escaped"
      - filter: | # a comment
          msg.json.a == 1 &&

            msg.literal
      - filter: >-
          msg.json.a == 1
          && msg.folded
      - filter: msg.json.a == "注文é🚚" && msg.wide
      - filter: &shared !!str msg.json.a == 1 && msg.anchored
      - jq: '{"é": .a} | nosuch(1)'
      - jq: |
          {
            a: .b | ,
          }
      - template: "é\n{{.json.a | uper}}"
      - redact: ["$.a[x]"]
  - { name: alias, from: [in], to: [out], filter: *shared }
