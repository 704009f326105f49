version: 1
name: driver-tcp
sources:
  - { name: in, type: tcp, listen: ":7000", frame: length, auth: { ip_allow: [10.0.0.0/8] } }
destinations:
  - { name: out, type: tcp, url: "tls://logs.example.com:6514" }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
