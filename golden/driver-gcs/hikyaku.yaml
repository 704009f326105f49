version: 1
name: driver-gcs
sources:
  - { name: in, type: gcs, bucket: drops, prefix: logs/, split: lines, after: keep }
destinations:
  - { name: out, type: gcs, bucket: archive, batch: {}, gcp: { credentials_file: key.json } }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
