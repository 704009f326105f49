# Values of the message, in keys that cannot take them or in the spelling of other tools.
version: 1
name: habits-templates
sources:
  - { name: in, type: stdin }
  - { name: poll, type: http, url: "http://127.0.0.1/?since={{now}}" }
destinations:
  - { name: a, type: file, path: "out/{{.json.tenant}}.ndjson" }
  - { name: b, type: file, path: "out-%Y-%m-%d.log" }
  - { name: c, type: file, path: 'out/${! timestamp_unix() }.json' }
  - { name: d, type: http, url: "http://127.0.0.1/", sign: { scheme: standard, secret: "{{.json.secret}}" } }
  - { name: e, type: http, url: "http://127.0.0.1/", method: "{{.json.method}}" }
  - { name: f, type: kafka, brokers: ["127.0.0.1:9092"], topic: '${! meta("kafka_topic") }' }
  - { name: g, type: kafka, brokers: ["127.0.0.1:9092"], topic: "logs-{{ tenant }}" }
  - { name: h, type: kafka, brokers: ["127.0.0.1:9092"], topic: "logs-{{ .tenant }}" }
  - { name: i, type: s3, bucket: logs, key: "date=%F/{{.id}}" }
  - { name: j, type: stdout, body: "{{.attributes.mqtt.topic}}" }
  - { name: k, type: stdout, body: '{"ids": [{{join "," .json.ids}}]}' }
  - { name: l, type: stdout, body: "{{.json.name | toJson}}" }
  - { name: m, type: http, url: "http://127.0.0.1/", headers: { X-Note: "one\ntwo" } }
routes:
  - name: all
    from: [in, poll]
    to: [a]
    transforms:
      - content_type: "{{.json.type}}"
      - jq: '{greeting: "Hello, {{.json.name}}"}'
      - redact: [card]
