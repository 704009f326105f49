version: 1
name: web
sources:
  - {name: devices, type: ws, listen: ":8080", path: /ws, tls: {cert_file: a.pem, key_file: a.key}, auth: {ip_allow: [10.0.0.0/8]}}
  - name: prices
    type: wss
    url: wss://feed.example.com/prices
    failover_urls: [wss://backup.example.com/prices]
    on_connect: ['{"op":"subscribe"}']
    headers: {Sec-WebSocket-Protocol: v2}
    tls: {ca_file: ca.pem}
    reconnect: {backoff: 1s, max_backoff: 1m, jitter: equal, max_attempts: 10}
  - {name: changes, type: sse, url: "https://example.com/changes", failover_urls: ["https://spare.example.com"], headers: {X-A: b}, tls: {ca_file: ca.pem}, reconnect: {backoff: 1s}}
destinations:
  - {name: socket, type: wss, url: "wss://example.com/in", frame: binary, body: "{{.id}}", headers: {X-A: b}, tls: {ca_file: ca.pem}}
  - {name: feed, type: sse, listen: ":8080", path: /feed, event: "{{.source}}", replay: 10, allow_origins: ["https://app.example.com"], body: "{{.id}}", tls: {cert_file: a.pem, key_file: a.key}}
routes:
  - {name: all, from: [devices, prices, changes], to: [socket, feed]}
