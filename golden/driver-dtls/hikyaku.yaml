version: 1
name: driver-dtls
sources:
  - { name: in, type: udp, listen: ":7000", tls: { cert_file: relay.pem, key_file: relay.key } }
destinations:
  - { name: out, type: udp, url: "{{env.URL}}" }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
