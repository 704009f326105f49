version: 1
name: plugin-rules
plugins:
  - { name: a, command: a, sha256: abc }
  - { name: a, package: example.com/a@latest, args: [x] }
  - { name: b, package: ./absent }
  - { name: c }
sources:
  - { name: in, type: htpp, listen: ":8080" }
destinations:
  - { name: out, type: stdout, options: { a: 1 } }
  - { name: other, type: inhouse, options: { key: "{{secrets.KEY}}" } }
  - { name: listed, type: inhouse, options: [a] }
routes:
  - { name: all, from: [in], to: [out, other, listed] }
