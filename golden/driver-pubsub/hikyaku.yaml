version: 1
name: driver-pubsub
sources:
  - { name: in, type: pubsub, subscription: projects/shop/subscriptions/orders, prefetch: 500 }
destinations:
  - { name: out, type: pubsub, topic: billing, key: "{{.subject}}", gcp: { project: shop, credentials_json: "{{env.KEY}}" } }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
