version: 1
name: driver-sse
sources:
  - { name: in, type: sse, listen: ":8080", path: /in }
destinations:
  - { name: out, type: sse, listen: ":8080", path: /out, auth: { bearer: { tokens: ["{{env.TOKEN}}"] } } }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
