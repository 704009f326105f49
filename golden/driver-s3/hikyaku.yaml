version: 1
name: driver-s3
stores: [{ name: state, type: redis, addr: "localhost:6379" }]
sources:
  - { name: in, type: s3, bucket: drops, prefix: logs/, split: lines, after: keep }
  - { name: lists, type: s3, bucket: drops, prefix: lists/, split: ".items[]", after: delete }
destinations:
  - { name: out, type: s3, bucket: archive, batch: {} }
routes:
  - { name: all, from: [in, lists], to: [out] }
server: { admin: { disabled: true } }
