version: 1
name: web
sources:
  - {name: devices, type: ws, listen: ":8080", path: /ws}
  - name: prices
    type: wss
    url: wss://feed.example.com/prices
    failover_urls: [wss://backup.example.com/prices]
    headers: {Sec-WebSocket-Protocol: v2}
    reconnect: {backoff: 1s, max_backoff: 1m, jitter: equal, max_attempts: 10}
  - {name: changes, type: sse, url: "https://example.com/changes"}
destinations:
  - {name: socket, type: ws, url: "ws://example.com/in", frame: binary}
  - {name: feed, type: sse, listen: ":8080", path: /feed, event: "{{.source}}", replay: 10}
routes:
  - {name: all, from: [devices, prices, changes], to: [socket, feed]}
