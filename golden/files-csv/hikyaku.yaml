version: 1
name: by-city
sources:
  - { name: rows, type: stdin, format: csv, csv: { skip_rows: 1 } }
destinations:
  - { name: out, type: file, path: "{{env.PREFIX:-city}}-{{.json.city}}.jsonl", format: body }
routes:
  - { name: all, from: [rows], to: [out] }
server: { admin: { disabled: true } }
