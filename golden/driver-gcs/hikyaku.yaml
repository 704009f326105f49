version: 1
name: driver-gcs
stores: [{ name: state, type: redis, addr: "localhost:6379" }]
sources:
  - { name: in, type: gcs, bucket: drops, prefix: logs/, split: lines, after: keep }
destinations:
  - { name: out, type: gcs, bucket: archive, batch: {}, gcp: { credentials_file: key.json } }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
