version: 1
name: driver-jetstream
sources:
  - { name: in, type: jetstream, url: "nats://nats:4222", stream: ORDERS }
destinations:
  - { name: out, type: jetstream, url: "nats://nats:4222", subject: copies }
routes:
  - { name: all, from: [in], to: [out] }
server:
  admin: { disabled: true }
