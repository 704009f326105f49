version: 1
name: bridge
sources:
  - {name: in, type: redis, url: "redis://127.0.0.1", stream: in, group: relays}
destinations:
  - {name: out, type: redis, url: "redis://127.0.0.1", channel: out}
routes:
  - {name: all, from: [in], to: [out]}
