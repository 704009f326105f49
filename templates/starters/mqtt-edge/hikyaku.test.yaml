# `hikyakuc test` runs these. Nothing is really sent.
tests:
  - name: a reading reaches the API
    source: sensors
    subject: sensors/boiler/reading
    body: { celsius: 61.5 }
    expect:
      status: delivered
      to: [api]
      delivered:
        api: { body: { celsius: 61.5 } }

  - name: a message without a temperature is dropped
    source: sensors
    subject: sensors/boiler/reading
    body: { battery: 80 }
    expect:
      status: filtered
