version: 1
name: auth-wiring
secrets:
  STRIPE: vault://secret/payments#stripe
  STRIPE_OLD: env:STRIPE_OLD,vault://secret/payments#stripe
sources:
  - name: stripe
    type: https
    listen: ":8443"
    path: /stripe
    tls: &tls { cert_file: /etc/relay/cert.pem, key_file: /etc/relay/key.pem }
    auth:
      ip_allow: [192.0.2.0/24, "{{env.OFFICE}}"]
      trusted_proxies: [10.0.0.0/8]
      webhook: { provider: stripe, secret: "{{secrets.STRIPE}}", previous_secret: "{{secrets.STRIPE_OLD}}" }
  - name: partners
    type: https
    listen: ":8443"
    path: /partners
    tls: *tls
    auth:
      jwt: { jwks_url: "https://login.example.com/keys", audience: "{{env.AUDIENCE}}" }
destinations:
  - { name: out, type: stdout }
routes:
  - { name: all, from: [stripe, partners], to: [out] }
