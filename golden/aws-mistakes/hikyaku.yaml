version: 1
name: aws-mistakes
sources:
  - { name: a, type: sqs, queue_url: "https://q.example.com/1/a", wait_time: 21s, prefetch: 11, visibility_timeout: 13h }
  - { name: b, type: sns, aws: { access_key_id: "{{env.ID}}" } }
  - { name: c, type: s3, bucket: "s3://drops", after: move }
  - { name: d, type: s3, bucket: drops, after: delete, move_to: done/, state_store: state }
  - { name: e, type: s3, bucket: drops, after: move, prefix: done/in/, move_to: done/, ack: accepted }
stores: [{ name: state, type: memory }]
destinations:
  - { name: f, type: sqs, queue_url: "https://q.example.com/1/f", delay: 16m, group_id: x }
  - { name: g, type: sqs, queue_url: "https://q.example.com/1/g.fifo", delay: 1m, batch: { format: json_array } }
  - { name: h, type: sns, topic: orders, aws: { session_token: "{{env.TOKEN}}" } }
  - { name: i, type: eventbridge, event_bus: "{{.subject}}", event_source: aws.shop, headers: { A: b } }
  - { name: j, type: s3, bucket: archive, key: latest.json }
routes:
  - { name: all, from: [a, b, c, d, e], to: [f, g, h, i, j] }
