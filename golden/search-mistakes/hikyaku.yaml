version: 1
name: search-mistakes
sources:
  - { name: in, type: stdin }
destinations:
  - { name: a, type: opensearch, url: "https://search", index: Logs, id: order }
  - { name: b, type: elasticsearch, url: "https://search", index: "logs-%Y.%m.%d", action: delete }
  - { name: c, type: elasticsearch, url: "https://search", index: logs, username: u, password: "{{env.P}}", api_key: "{{env.K}}" }
  - { name: d, type: influxdb, url: "https://influx", bucket: b, integers: [n] }
  - { name: e, type: influxdb, url: "https://influx", point: "{fields: " }
routes:
  - { name: all, from: [in], to: [a, b, c, d, e] }
server: { admin: { disabled: true } }
