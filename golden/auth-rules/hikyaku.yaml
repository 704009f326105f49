version: 1
name: auth-rules
secrets:
  SHORT: vault://secret
  LEASED: vault://database/creds/reader#password?renew=true
sources:
  - { name: open, type: http, listen: ":1", auth: {} }
  - { name: nobody, type: http, listen: ":2", auth: { ip_allow: [] } }
  - { name: bare, type: https, listen: ":3" }
  - { name: keyless, type: http, listen: ":4", tls: { client_ca_file: ca.pem } }
  - { name: secure, type: https, listen: ":5", tls: { cert_file: a.pem, key_file: a.key, ca_file: ca.pem } }
  - { name: clear, type: http, listen: ":5", path: /clear }
  - name: mixed
    type: http
    listen: ":6"
    auth:
      ip_allow: [10.0.0.0/33, example.com]
      bearer: { tokens: [""] }
      jwt: { jwks_url: "https://example.com/keys", algorithms: [none] }
      webhook: { provider: github, secret: a, tolerance: 1m, url: "https://example.com/" }
  - { name: proxied, type: http, listen: ":7", auth: { trusted_proxies: ["::1"], api_key: { keys: [a] } } }
  - { name: in, type: stdin, auth: { bearer: { tokens: [a] } } }
destinations:
  - { name: out, type: stdout }
routes:
  - { name: all, from: [open, nobody, bare, keyless, secure, clear, mixed, proxied, in], to: [out] }
