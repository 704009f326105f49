version: 1
name: grpc
sources:
  - {name: calls, type: grpc, listen: ":50051", reflection: false}
  - {name: feed, type: grpc, url: "grpcs://feed.example.com", method: /shop.Orders/Watch, body: "{}", headers: {X-Tenant: a}}
destinations:
  - {name: next, type: grpc, url: "grpc://next.internal:50051", method: /shop.Orders/One, headers: {X-Source: "{{.source}}"}}
routes:
  - {name: all, from: [calls, feed], to: [next]}
