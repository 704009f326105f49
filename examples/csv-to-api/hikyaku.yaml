# Sends a spreadsheet's export to an API, a row at a time, and exits. Run it again
# after a crash, or with more rows, and it goes on from the first row that is not
# finished. A row that is sent twice has the same Idempotency-Key both times.
version: 1
name: csv-to-api

sources:
  - name: export
    type: file
    path: "{{env.EXPORT:-contacts.csv}}"
    format: csv
    positions: data/export.positions

destinations:
  - name: crm
    type: http
    url: "{{env.CRM_URL:-https://crm.example.com/contacts}}"
    rate_limit: { per_second: "{{env.RATE:-5}}" }
    concurrency: 1
    on_outage: wait

routes:
  - name: contacts
    from: [export]
    filter: msg.json.Email != ""
    transforms:
      - jq: '{email: (.Email | ascii_downcase), name: .Name, seats: (.Seats | tonumber)}'
    to: [crm]

# The rows that the API refuses, each with its line.
dead_letter: { type: file, path: data/refused.jsonl }

server:
  admin: { disabled: true }
