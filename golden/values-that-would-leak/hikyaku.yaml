version: 1
name: leaks
secrets: {TOKEN: "env:TOKEN"}
sources:
  - {name: in, type: stdin}
destinations:
  - {name: anywhere, type: http, url: "{{.json.callback}}", headers: {Authorization: "Bearer {{secrets.TOKEN}}"}}
  - {name: tenant, type: http, url: "https://{{.json.tenant}}.example.com/in", headers: {Authorization: "Bearer {{secrets.TOKEN}}"}}
routes:
  - name: triage
    from: [in]
    router:
      type: ai
      model: llmfake-decisions/clef
      input: {redact: [$.email]}
      history: {key: "{{.json.email}}", ttl: 1d}
      candidates: [{name: anywhere, description: a}, {name: tenant, description: b}]
