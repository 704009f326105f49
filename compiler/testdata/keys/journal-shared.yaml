version: 1
name: journal-shared
secrets: {DATABASE_URL: "env:DATABASE_URL"}
sources: [{name: in, type: http, listen: "127.0.0.1:8080"}]
destinations: [{name: out, type: stdout}]
routes: [{name: all, from: [in], to: [out]}]
journal: {url: "{{secrets.DATABASE_URL}}", keep: 7d}
