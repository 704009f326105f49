version: 1
name: driver-grpc
sources:
  - { name: in, type: grpc, listen: ":50051", descriptor_set: shop.pb, services: [shop.Orders] }
  - { name: feed, type: grpc, url: "grpcs://orders.example.com", descriptor_set: shop.pb, method: /shop.Orders/Watch }
destinations:
  - { name: out, type: grpc, url: "grpcs://orders.example.com", descriptor_set: shop.pb, method: /shop.Orders/One }
routes:
  - { name: all, from: [in, feed], to: [out] }
server: { admin: { disabled: true } }
