version: 1
name: split
sources:
  - { name: feed, type: http, mode: poll, url: "http://127.0.0.1:1/", split: csv, csv: { delimiter: ";", columns: [a], skip_rows: 1 } }
  - { name: objects, type: s3, bucket: exports, aws: { region: eu-west-1 }, after: delete, split: csv, csv: { delimiter: ";" } }
  - { name: blobs, type: gcs, bucket: exports, after: delete, split: csv, csv: { delimiter: ";" } }
destinations:
  - { name: out, type: stdout }
routes:
  - name: all
    from: [feed, objects, blobs]
    transforms:
      - attributes: { set: { a: "{{.id}}" }, remove: [b] }
      - split: csv
        csv: { skip_rows: 1 }
      - enrich: { url: "http://127.0.0.1:1/", method: POST, body: '{"id":"{{.id}}"}', into: a }
    to: [out]
