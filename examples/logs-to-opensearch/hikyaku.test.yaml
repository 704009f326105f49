# `hikyakuc test` runs these. Nothing is really sent.
tests:
  - name: an entry keeps its stack trace
    source: app
    subject: /var/log/app/shop/web.log
    body: "2026-01-31T12:00:00.123Z ERROR payment failed\n\tat Checkout.pay"
    expect:
      status: delivered
      delivered:
        search:
          body:
            "@timestamp": "2026-01-31T12:00:00.123Z"
            day: "2026-01-31"
            level: ERROR
            message: "payment failed\n\tat Checkout.pay"
            file: /var/log/app/shop/web.log

  - name: a line in another format is kept as a dead letter
    source: app
    body: starting up
    expect:
      status: dead_lettered
