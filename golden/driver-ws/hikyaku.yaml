version: 1
name: driver-ws
sources:
  - { name: in, type: wss, url: "wss://feed.example.com/", reconnect: { max_attempts: 5 } }
destinations:
  - { name: out, type: ws, url: "ws://127.0.0.1:8081/" }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
