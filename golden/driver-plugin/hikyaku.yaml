version: 1
name: driver-plugin
secrets: { KEY: env:KEY }
plugins:
  - { name: queue, command: bin/queue, env: { QUEUE_KEY: "{{secrets.KEY}}" } }
sources:
  - name: in
    type: inhouse
    options: { size: "{{env.SIZE}}", url: "q://{{env.HOST}}/", key: "{{secrets.KEY}}", tags: [a, 1] }
destinations:
  - { name: out, type: inhouse }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
