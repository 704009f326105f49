# Only the sources and destinations that need it link package files.
version: 1
name: files
sources:
  - { name: rows, type: stdin, format: csv, csv: { delimiter: ";" } }
  - { name: plain, type: file, path: in.jsonl }
  - { name: logs, type: file, path: "logs/**/*.log", follow: true, multiline: { starts: '^\S' } }
destinations:
  - { name: out, type: file, path: "{{env.OUT}}/by-source/{{.source}}.gz", compression: gzip }
routes:
  - { name: all, from: [rows, plain, logs], to: [out] }
buffer: { type: disk, path: data/buffer }
server: { admin: { disabled: true } }
