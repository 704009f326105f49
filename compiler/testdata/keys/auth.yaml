version: 1
name: keys
secrets: { KEY: "env:KEY,vault://secret/relay#key" }
sources:
  - name: signed
    type: https
    listen: "127.0.0.1:0"
    tls: { enabled: true, cert_file: a.pem, key_file: a.key, client_ca_file: ca.pem }
    auth:
      ip_allow: [10.0.0.0/8]
      trusted_proxies: ["::1"]
      bearer: { tokens: ["{{secrets.KEY}}"] }
      hmac: { header: X-Sig, secret: a, previous_secret: b, algo: sha1, encoding: base64, prefix: "v1=" }
      webhook: { provider: stripe, secret: a, tolerance: 1m }
  - name: known
    type: http
    listen: "localhost:0"
    auth:
      api_key: { keys: [a], header: X-Key, query: key }
      jwt: { jwks_url: "https://127.0.0.1/keys", issuer: a, audience: b, algorithms: [EdDSA] }
      webhook: { provider: twilio, secret: a, url: "https://127.0.0.1/sms" }
  - name: answering
    type: http
    listen: "127.0.0.2:0"
    auth:
      webhook: { provider: meta, secret: a, verify_token: b }
      sns: { topics: ["arn:aws:sns:eu-west-1:123456789012:orders"] }
    reply:
      - { when: '"ping" in msg.query', unsigned: true, body: "{{.query.ping}}" }
      - { deliver: true, status: 202, content_type: text/xml, body: "<Response/>", headers: { X-Id: "{{.id}}" } }
destinations: [{ name: out, type: stdout }]
routes: [{ name: all, from: [signed, known, answering], to: [out] }]
