version: 1
name: driver-udp
sources:
  - { name: in, type: udp, listen: ":7000" }
destinations:
  - { name: out, type: udp, url: "udp://127.0.0.1:514", frame: raw }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
