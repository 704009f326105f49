version: 1
name: 2nd.relay
sources:
  - { name: calls, type: http, listen: "127.0.0.1:8080", respond: { from: quick, timeout: 10s } }
  - { name: hooks, type: http, listen: ":{{env.PORT}}", ordering: { key: "{{.json.id}}" } }
  - { name: early, type: http, listen: ":8081", ack: accepted }
  - { name: lines, type: stdin }
destinations:
  - { name: quick, type: http, url: "http://quick.internal", timeout: 1s, retry: { attempts: 3, backoff: 1s, jitter: none } }
  - { name: slow, type: http, url: "http://slow.internal", retry: { attempts: 20 }, batch: {}, deliver_after: 1m }
  - { name: bounded, type: http, url: "http://slow.internal/b", deadline: 2s, timeout: "{{env.TIMEOUT}}", fallback: [slow] }
routes:
  - { name: answered, from: [calls], to: [quick] }
  - { name: pending, from: [hooks], to: [slow] }
  - { name: accepted, from: [early], to: [bounded] }
  - name: triage
    from: [lines]
    router:
      type: ai
      when: msg.json.open
      model: typesafe/jev-latest
      input: { redact: [$.email] }
      history: { key: "{{.json.email | str | sha256}}", ttl: 1d }
      candidates:
        - { name: quick, description: Urgent }
        - { name: slow, description: The rest }
server: { admin: { listen: "127.0.0.1:9090" }, shutdown_grace: 1m }
