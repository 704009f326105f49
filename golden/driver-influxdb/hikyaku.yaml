version: 1
name: influxdb
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: influxdb, url: "https://influx.example.com", database: site, point: '{measurement: "heat", fields: {value}}' }
routes:
  - { name: all, from: [in], to: [out] }
server: { admin: { disabled: true } }
