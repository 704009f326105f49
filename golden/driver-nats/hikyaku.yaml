version: 1
name: driver-nats
sources:
  - { name: in, type: nats, url: "nats://nats:4222", subject: orders.* }
destinations:
  - { name: out, type: nats, url: "nats://nats:4222", subject: copies }
routes:
  - { name: all, from: [in], to: [out] }
server:
  admin: { disabled: true }
