version: 1
name: web-rules
sources:
  - { name: a, type: wss, listen: ":8080", auth: { hmac: { header: X-Sig, secret: s } } }
  - { name: b, type: sse, url: "ws://example.com", auth: { bearer: { tokens: [x] } } }
destinations:
  - { name: c, type: sse, listen: ":8080" }
  - { name: d, type: ws, url: "ws://example.com/{{.id}}", headers: { X-Id: "{{.id}}" } }
routes:
  - { name: all, from: [a, b], to: [c, d] }
