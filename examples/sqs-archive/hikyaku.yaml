# Archives a queue of orders in S3, as NDJSON with the card numbers taken out.
# A message is deleted from the queue only once its object has been written.
version: 1
name: sqs-archive

sources:
  - name: orders
    type: sqs
    queue_url: "{{env.QUEUE_URL}}"

destinations:
  # Objects are named sqs-archive/YYYY/MM/DD/ID-HASH.ndjson.
  - name: archive
    type: s3
    bucket: "{{env.BUCKET}}"
    aws: { region: "{{env.AWS_REGION}}" }
    timeout: 30s
    batch: { max_messages: 500, max_wait: 10s }

routes:
  - name: archive
    from: [orders]
    filter: "!has(msg.json.test) || !msg.json.test"
    transforms:
      - jq: del(.card)
    to: [archive]

# Messages wait out an outage, and are not dead-lettered for it.
defaults: { on_outage: wait }

dead_letter:
  type: sqs
  queue_url: "{{env.DEAD_LETTER_URL}}"
