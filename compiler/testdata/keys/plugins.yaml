version: 1
name: plugins
secrets: {KEY: env:KEY}
plugins:
  - name: queue
    command: bin/queue
    args: [--fast]
    env: {QUEUE_KEY: "{{secrets.KEY}}"}
    sha256: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
sources:
  - {name: in, type: inhouse, ack: accepted, reconnect: {backoff: 1s}, options: {size: "{{env.SIZE}}", key: "a {{secrets.KEY}}"}}
destinations:
  - {name: out, type: inhouse}
routes:
  - {name: all, from: [in], to: [out]}
