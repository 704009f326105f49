# Variables as Compose, Benthos, Vector, Kubernetes and GitHub Actions write them.
version: 1
name: habits-variables
secrets: { TOKEN: "file:///run/${STAGE}/token" }
sources:
  - { name: a, type: http, listen: ":${PORT}" }
  - { name: b, type: http, listen: "0.0.0.0:${PORT:-8080}" }
  - { name: c, type: kafka, brokers: ["${BROKER:localhost:9092}"], topic: "${TOPIC?required}", group: g }
  - { name: d, type: file, path: ~/in.log }
  - { name: e, type: http, listen: ":8081", auth: { bearer: { tokens: ["env:TOKEN"] } } }
  - { name: f, type: http, listen: ":8082", max_body_bytes: "{{env.LIMIT:-ten}}" }
destinations:
  - { name: a, type: http, url: "http://127.0.0.1/", headers: { Authorization: "Bearer ${TOKEN}" } }
  - { name: b, type: http, url: "http://$HOST/events" }
  - { name: c, type: http, url: "http://$(HOST)/events" }
  - { name: d, type: http, url: "http://127.0.0.1/", headers: { X-Api-Key: "${{ secrets.TOKEN }}" } }
  - { name: e, type: http, url: "http://127.0.0.1/", headers: { X-Zone: "{{ .Env.ZONE }}" } }
  - { name: f, type: http, url: "http://127.0.0.1/", headers: { X-Zone: '{{ env "ZONE" }}' } }
  - { name: g, type: http, url: "http://127.0.0.1/", headers: { X-Zone: "{{secret.TOKEN}}" } }
  - { name: h, type: http, url: "http://127.0.0.1/", headers: { X-Zone: '{{env.ZONE:-"eu"}}' } }
  - { name: i, type: http, url: "http://127.0.0.1/", timeout: "${TIMEOUT}" }
  # These dollar signs are meant.
  - { name: j, type: stdout, body: 'Total: ${{.json.total}}, or ${{env.PRICE}}. {{$x := 1}}{{"${HOME}"}}' }
routes:
  - { name: a, from: [a, b, c, d, e, f], to: [a], filter: 'msg.json.zone == "${ZONE}"' }
  - { name: b, from: [a], to: [a], transforms: [{ jq: "{zone: env.ZONE}" }, { jq: "{zone: $ENV.ZONE}" }] }
