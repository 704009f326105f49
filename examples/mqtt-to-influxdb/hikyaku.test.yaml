# `hikyakuc test` runs these. Nothing is really sent.
tests:
  - name: a reading becomes a point with its site
    source: sensors
    subject: sensors/boiler-1/celsius
    body: "61.5"
    expect: { status: delivered, golden: reading.txt }

  - name: a device that is not listed has no site
    source: sensors
    subject: sensors/new-3/celsius
    body: "20\n"
    expect:
      delivered:
        influx: { body: { device: new-3, quantity: celsius, value: 20 } }

  - name: what is no number is kept as a dead letter
    source: sensors
    subject: sensors/boiler-1/celsius
    body: offline
    expect:
      status: dead_lettered
