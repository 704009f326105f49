version: 1
name: files
sources:
  - { name: a, type: stdin, multiline: { starts: '^(\d' }, csv: { skip_rows: 1 } }
  - { name: b, type: file, path: in.csv, format: csv, csv: { delimiter: tab }, start: end }
  - { name: c, type: file, path: "logs/*.log", exclude: ["[a"], format: json, multiline: { starts: '^\S' } }
  - { name: d, type: file, path: in.log, positions: in.log, multiline: { starts: '\d*' } }
destinations:
  - { name: out, type: file, path: logs/out.log }
routes:
  - { name: all, from: [a, b, c, d], to: [out] }
dead_letter: { type: file, path: "dead/{{.source}}.gz", compression: gzip }
