version: 1
name: journal
sources: [{name: in, type: http, listen: "127.0.0.1:8080"}]
destinations: [{name: out, type: stdout}]
routes: [{name: all, from: [in], to: [out]}]
journal:
  path: data/journal.db
  keep: 7d
  max_bytes: 256MiB
  bodies: failed
  redact: ["$.card.number"]
