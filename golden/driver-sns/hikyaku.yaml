version: 1
name: driver-sns
sources:
  - { name: in, type: sns, queue_url: "https://sqs.eu-west-1.amazonaws.com/123456789012/in" }
destinations:
  - { name: out, type: sns, topic: "arn:aws:sns:eu-west-1:123456789012:out" }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
