version: 1
name: per-mistakes
sources:
  - { name: in, type: stdin }
destinations:
  - { name: print, type: stdout, per: { key: all }, fallback: [spare] }
  - { name: spare, type: https, url: "https://example.com/{{.row.path}}", per: { key: "{{.json.tenant}}" } }
  - name: signed
    type: https
    url: https://example.com/
    sign: { secret: "{{.json.secret}}", previous_secret: "{{env.OLD}}" }
routes:
  - { name: all, from: [in], to: [print, signed] }
