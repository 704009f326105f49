# Keys that other tools have in another place, or with another shape.
version: 1
name: habits-places
logger: {level: DEBUG}
metrics: {prometheus: {}}
http: {address: "0.0.0.0:4195"}
data_dir: /var/lib/x
x-common: &c {timeout: 5s}
secrets: {T: {file: ./t.txt}}
dead_letter: out
cache_resources: []
restart: always
sources:
  - { name: s1, type: http, listen: ":8081", allowed_verbs: [POST] }
  - { name: s2, type: http, listen: ":8082", method: PUT }
  - { name: s3, type: http, listen: ":8083", filter: msg.json.ok }
  - { name: s4, type: http, listen: ":8084", processors: [] }
  - { name: s5, type: kafka, brokers: ["127.0.0.1:9092"], topic: t, group: g, auto_offset_reset: earliest }
  - { name: s6, type: file, path: in.log, read_from: beginning }
destinations:
  - { name: out, type: stdout }
  - { name: d1, type: http, url: "http://127.0.0.1/x", retry: {max_retries: 3, backoff: {initial_interval: 1s}} }
  - { name: d2, type: http, url: "http://127.0.0.1/x", retry: false }
  - { name: d3, type: http, url: "http://127.0.0.1/x", rate_limit: 10 }
  - { name: d4, type: http, url: "http://127.0.0.1/x", batch: {count: 10, byte_size: 100, period: 1s} }
  - { name: d5, type: http, url: "http://127.0.0.1/x", auth: {strategy: bearer, token: "{{env.T}}"} }
  - { name: d6, type: http, url: "http://127.0.0.1/x", basic_auth: {enabled: true} }
  - { name: d7, type: http, url: "http://127.0.0.1/x", tls: {skip_cert_verify: true} }
  - { name: d8, type: http, url: "http://127.0.0.1/x", filter: msg.json.ok }
  - { name: d9, type: http, url: "http://127.0.0.1/x", buffer: {type: disk} }
  - { name: d10, type: http, url: "http://127.0.0.1/x", depends_on: [in] }
  - { name: d11, type: http, url: "http://127.0.0.1/x", enabled: false }
  - { name: d13, type: http, url: "http://127.0.0.1/x", egress: {allow: [127.0.0.1]}, dead_letter: {type: stderr} }
  - { name: d12, type: s3, bucket: logs, prefix: "app/" }
routes:
  - { name: all, from: [s1, s2, s3, s4, s5, s6], to: [out] }
  - { name: r1, from: [s1], to: [out], transforms: [{jq: {query: ".a"}}] }
  - { name: r2, from: [s1], to: [out], transforms: [{headers: {X-A: b}}] }
