version: 1
name: google
stores: [{name: state, type: memory}]
sources:
  - {name: feed, type: pubsub, subscription: orders, prefetch: 500, reconnect: {backoff: 1s}, gcp: {project: shop, endpoint: "europe-west1-pubsub.googleapis.com:443", credentials_file: key.json}}
  - {name: moved, type: gcs, bucket: drops, prefix: in/, interval: 1m, timeout: 20s, split: lines, after: move, move_to: done/, gcp: {credentials_json: "{{env.KEY}}"}}
  - {name: kept, type: gcs, bucket: drops, split: ".items[]", after: keep, state_store: state}
destinations:
  - {name: topic, type: pubsub, topic: "orders-{{.subject}}", key: "{{.json.customer}}", body: "{{.json.id}}", headers: {kind: order}, gcp: {project: shop}}
  - {name: archive, type: gcs, bucket: archive, key: "orders/{{.id}}", compression: gzip, content_type: text/plain, body: "{{.id}}", headers: {X-A: b}, gcp: {endpoint: "http://localhost:4443/storage/v1/"}}
routes:
  - {name: all, from: [feed, moved, kept], to: [topic, archive]}
