version: 1
name: destination-rules
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, retry: { backoff: 2s, max_backoff: 1s } }
  - { name: dynamic, type: http, url: "http://127.0.0.1/{{.json.id}}" }
  - { name: foreign, type: http, url: "ftp://{{env.HOST}}/" }
  - { name: formatted, type: http, url: "http://127.0.0.1/", format: body }
  - name: checked
    type: stderr
    transforms:
      - validate: { schema: {}, on_invalid: { to: [out] } }
dead_letter: { type: stderr, fallback: [stdout, ot] }
routes:
  - { name: all, from: [in], to: [out] }
