version: 1
name: awkward-in-go
sources:
  - { name: type, type: stdin }
destinations:
  - { name: go, type: stdout, format: body }
routes:
  - { name: func, from: [type], to: [go], filter: 'msg.json.to == "func"', transforms: [template: '"func"'] }
  - { name: a-b, from: [type], to: [go], filter: 'msg.json.to == "a-b"', transforms: [template: '"a-b"'] }
  - { name: a_b, from: [type], to: [go], filter: 'msg.json.to == "a_b"', transforms: [template: '"a_b"'] }
  - { name: a.b, from: [type], to: [go], filter: 'msg.json.to == "a.b"', transforms: [template: '"a.b"'] }
  - { name: aB, from: [type], to: [go], filter: 'msg.json.to == "aB"', transforms: [template: '"aB"'] }
  - { name: describe, from: [type], to: [go], filter: 'msg.json.to == "describe"', transforms: [template: '"describe"'] }
  - { name: env, from: [type], to: [go], filter: 'msg.json.to == "env"', transforms: [template: '"env"'] }
  - { name: main, from: [type], to: [go], filter: 'msg.json.to == "main"', transforms: [template: '"main"'] }
  - { name: init, from: [type], to: [go], filter: 'msg.json.to == "init"', transforms: [template: '"init"'] }
  - { name: relay, from: [type], to: [go], filter: 'msg.json.to == "relay"', transforms: [template: '"relay"'] }
  - { name: cel, from: [type], to: [go], filter: 'msg.json.to == "cel"', transforms: [template: '"cel"'] }
  - { name: jq, from: [type], to: [go], filter: 'msg.json.to == "jq"', transforms: [template: '"jq"'] }
  - { name: msg, from: [type], to: [go], filter: 'msg.json.to == "msg"', transforms: [template: '"msg"'] }
  - { name: nil, from: [type], to: [go], filter: 'msg.json.to == "nil"', transforms: [template: '"nil"'] }
  - { name: 9lives, from: [type], to: [go], filter: 'msg.json.to == "9lives"', transforms: [template: '"9lives"'] }
  - { name: bodyPaths, from: [type], to: [go], filter: 'msg.json.to == "bodyPaths"', transforms: [template: '"bodyPaths"'] }
  - name: keys
    from: [type]
    to: [go]
    filter: msg.json.to == "keys" && msg.json["a-b"] + msg.json.a_b == msg.json["名前"]
    transforms:
      - jq: '.["a-b"] as $func | .a_b as $err | {"`": $func, "*/": $err, type: ."名前"}'
  - name: comments
    from: [type]
    to: [go]
    filter: |
      //go:build ignore
      // +build ignore
      msg.json.to == "comments" // */ `
    transforms:
      - template: |
          //go:generate false
          +build ignore
          //line other.go:1
          */ `{{.json.to}}` /*
          import "C"
      - codec: base64_encode
      - codec: base64_decode
      - { template: "{{json .bodyText}}", content_type: application/json }
  - name: escapes
    from: [type]
    to: [go]
    filter: msg.json.to == "escapes"
    transforms:
      - template: "nul \0 bom \uFEFF cr \r separator \L é 🚚 %d \\ {{.json.to}}"
      - { template: "{{json .bodyText}}", content_type: application/json }
server:
  admin: { disabled: true }
