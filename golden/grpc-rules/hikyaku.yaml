version: 1
name: grpc-rules
sources:
  - { name: a, type: grpc, listen: ":1", descriptor_set: ../driver-grpc/shop.pb, services: [shop.Order, hikyaku.relay.v1.Relay], path: /x }
  - { name: b, type: grpc, url: "grpc://x", descriptor_set: ../driver-grpc/shop.pb, method: /shop.Orders/One, headers: { te: x } }
  - { name: c, type: grpc, url: "grpc://x", descriptor_set: ../driver-grpc/shop.pb, method: /shop.Orders/Watch, body: '{"total": []}' }
destinations:
  - { name: d, type: grpc, url: "grpc://x", descriptor_set: hikyaku.yaml, method: Send }
  - { name: e, type: grpc, url: "grpc://x", method: /a.B/C, reflection: false }
routes:
  - { name: all, from: [a, b, c], to: [d, e] }
