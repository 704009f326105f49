version: 1
name: driver-sqs
sources:
  - { name: in, type: sqs, queue_url: "https://sqs.eu-west-1.amazonaws.com/123456789012/in", visibility_timeout: 1m }
destinations:
  - { name: out, type: sqs, queue_url: "https://sqs.eu-west-1.amazonaws.com/123456789012/out.fifo", group_id: "{{.json.customer}}" }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
