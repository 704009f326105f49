version: 1
name: driver-grpc
sources:
  - { name: in, type: grpc, listen: ":50051", descriptor_set: shop.pb, services: [shop.Orders] }
destinations:
  - { name: out, type: grpc, url: "grpcs://orders.example.com", method: /shop.Orders/One }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
