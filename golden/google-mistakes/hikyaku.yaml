version: 1
name: google-mistakes
sources:
  - { name: a, type: pubsub, subscription: orders }
  - { name: b, type: pubsub, subscription: projects/shop/topics/orders, gcp: { project: shop } }
  - { name: c, type: pubsub, subscription: "{{env.NAME}}", gcp: { endpoint: "localhost:8085", credentials_file: key.json } }
  - { name: d, type: gcs, bucket: "gs://drops", retry: { attempts: 2 }, gcp: { endpoint: "localhost:4443" } }
  - { name: h, type: gcs, bucket: drops, prefix: "in/*.json", after: keep, gcp: { credentials_json: key.json } }
  - { name: i, type: pubsub, subscription: projects/shop/subscriptions/orders, credentials_file: key.json }
  - { name: j, type: smtp }
destinations:
  - { name: e, type: pubsub, topic: "orders-{{.subject}}", headers: { googId: x }, gcp: { endpoint: "http://localhost:8085" } }
  - { name: f, type: pubsub, topic: my orders, gcp: { project: "{{env.PROJECT}}" } }
  - { name: g, type: gcs, bucket: archive, key: latest.json, gcp: { project: shop, credentials_file: key.json, credentials_json: "{{env.KEY}}" } }
routes:
  - { name: all, from: [a, b, c, d, h, i, j], to: [e, f, g] }
