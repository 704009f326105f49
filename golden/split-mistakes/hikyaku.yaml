version: 1
name: split-mistakes
secrets: { TOKEN: "env://TOKEN" }
sources:
  - { name: in, type: stdin }
  - { name: batches, type: http, listen: "127.0.0.1:8080", ordering: { key: "{{.json.device}}" } }
destinations:
  - { name: first, type: stdout, fallback: [second] }
  - { name: second, type: stderr, transforms: [{ split: lines }] }
  - { name: optional, type: stdout, required: false, transforms: [{ split: lines }] }
routes:
  - name: steps
    from: [in]
    to: [first, optional]
    transforms:
      - { split: lines, csv: { delimiter: ";" } }
      - { split: csv, csv: { delimiter: ";;" } }
      - jq: $msg.subjekt
      - enrich: { url: "http://127.0.0.1:1/", body: "{}", into: a }
  - name: secret
    from: [in]
    to: [first]
    transforms:
      - headers: { set: { Authorization: "{{secrets.TOKEN}}" } }
      - split: ".[]"
  - { name: readings, from: [batches], to: [first], transforms: [{ split: ".[]" }] }
