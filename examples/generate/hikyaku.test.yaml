tests:
  - name: a hot device raises an alert
    source: readings
    body: { device: pump-1, celsius: 91, firmware: "2.4" }
    expect:
      delivered:
        out: { body: { device: pump-1, celsius: 91 } }
  - name: a cool one does not
    source: readings
    body: { device: pump-1, celsius: 40 }
    expect:
      not_to: [out]
