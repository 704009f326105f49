version: 1
name: egress-warnings
sources: [{name: in, type: stdin}]
destinations:
  - {name: anywhere, type: http, url: "{{.json.callback}}"}
  - {name: local, type: http, url: "http://localhost:8080/{{.json.id}}"}
  - {name: public, type: https, url: "https://api.example.com/{{.json.id}}"}
  - {name: unknown, type: http, url: "{{env.API}}/{{.json.id}}"}
routes: [{name: all, from: [in], to: [anywhere, local, public, unknown, nowhere]}]
