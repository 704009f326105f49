version: 1
name: driver-eventbridge
sources:
  - { name: in, type: eventbridge, queue_url: "https://sqs.eu-west-1.amazonaws.com/123456789012/in" }
destinations:
  - { name: out, type: eventbridge, event_bus: shop, aws: { region: eu-west-1 } }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
