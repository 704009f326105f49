# TLS on both sides and nothing else: each request is passed on unread.
version: 1
name: tls
sources:
  - name: events
    type: https
    listen: "127.0.0.1:{{env.RELAY_PORT}}"
    tls: { cert_file: "{{env.CERT}}", key_file: "{{env.KEY}}" }
destinations:
  - name: sink
    type: https
    url: "https://127.0.0.1:{{env.SINK_PORT}}/"
    tls: { ca_file: "{{env.CERT}}" }
routes:
  - { name: events, from: [events], to: [sink] }
server:
  admin: { listen: "127.0.0.1:0" }
