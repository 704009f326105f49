tests:
  - name: a record is archived as it is
    source: events
    subject: events
    body: { id: 17, kind: click }
    expect:
      status: delivered
      delivered:
        archive:
          body: { id: 17, kind: click }
