version: 1
name: aws
stores: [{name: state, type: memory}]
sources:
  - name: queue
    type: sqs
    queue_url: https://sqs.eu-west-1.amazonaws.com/123456789012/in
    wait_time: 10s
    prefetch: 5
    reconnect: {backoff: 1s}
    visibility_timeout: 1m
    aws: {region: eu-west-1, endpoint: "http://localhost:4566", access_key_id: "{{env.ID}}", secret_access_key: "{{env.KEY}}", session_token: "{{env.TOKEN}}", profile: work, role_arn: "arn:aws:iam::123456789012:role/relay"}
  - {name: moved, type: s3, bucket: drops, prefix: in/, charset: shift_jis, split: lines, after: move, move_to: done/, interval: 1m, timeout: 20s, retry: {attempts: 2}, aws: {region: eu-west-1}}
  - {name: kept, type: s3, bucket: drops, split: ".items[]", after: keep, state_store: state}
destinations:
  - {name: later, type: sqs, queue_url: "https://sqs.eu-west-1.amazonaws.com/123456789012/out", delay: 1m, body: "{{.id}}", headers: {X-A: b}, aws: {region: eu-west-1}}
  - {name: topic, type: sns, topic: "arn:aws:sns:eu-west-1:123456789012:out.fifo", subject: "{{.subject}}", group_id: "{{.json.customer}}", body: "{{.id}}", headers: {X-A: b}, aws: {region: eu-west-1}}
  - {name: bus, type: eventbridge, event_bus: shop, event_source: shop.orders, detail_type: "{{.json.type}}", body: "{{.id}}"}
  - {name: archive, type: s3, bucket: archive, key: "orders/{{.id}}", compression: gzip, content_type: text/plain, body: "{{.id}}", headers: {X-A: b}}
routes:
  - {name: all, from: [queue, moved, kept], to: [later, topic, bus, archive]}
