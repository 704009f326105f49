version: 1
name: search
sources:
  - { name: in, type: stdin }
destinations:
  - {name: e, type: elasticsearch, url: "https://search", index: logs, id: "{{.json.id}}", action: index, pipeline: geo, username: u, password: "{{env.P}}", tls: {ca_file: ca.pem}}
  - {name: e-key, type: elasticsearch, url: "https://search", index: logs, api_key: "{{env.K}}"}
  - {name: o, type: opensearch, url: "https://search", index: logs, id: "{{.json.id}}", action: index, pipeline: geo, username: u, password: "{{env.P}}", tls: {ca_file: ca.pem}}
  - {name: o-key, type: opensearch, url: "https://search", index: logs, api_key: "{{env.K}}"}
  - {name: v1, type: influxdb, url: "https://influx", database: d, username: u, password: "{{env.P}}", precision: ms, tls: {ca_file: ca.pem}}
  - {name: v2, type: influxdb, url: "https://influx", bucket: b, org: o, token: "{{env.T}}", point: ".", integers: [n]}
routes:
  - {name: all, from: [in], to: [e, e-key, o, o-key, v1, v2]}
