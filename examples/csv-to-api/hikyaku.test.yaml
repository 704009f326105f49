tests:
  - name: a row becomes a contact
    source: export
    body: { Name: Example Ltd, Email: Sales@Example.com, Seats: "12" }
    expect:
      delivered:
        crm:
          body: { email: sales@example.com, name: Example Ltd, seats: 12 }

  - name: a row without an address is left out
    source: export
    body: { Name: No address, Email: "", Seats: "1" }
    expect:
      status: filtered
