version: 1
name: postgres
secrets: {DB: "env:DB"}
tables:
  - {name: sites, file: sites.txt, key: device, format: csv, csv: {delimiter: "|", columns: [device, town], skip_rows: 1}}
  - {name: plans, url: "{{secrets.DB}}", sql: "select * from plans where id = $1", cache: 1m, timeout: 1s}
sources:
  - {name: outbox, type: postgres, url: "{{secrets.DB}}", table: outbox, order_by: id, interval: 1s, prefetch: 10, reconnect: {backoff: 2s}}
destinations:
  - {name: orders, type: postgres, url: "{{secrets.DB}}", sql: "insert into orders values ($1)", args: "[.]"}
routes:
  - name: all
    from: [outbox]
    transforms:
      - lookup: {table: sites, key: "{{.json.device}}", into: site, on_missing: skip}
      - lookup: {table: plans, key: "{{.json.plan}}", into: plan}
    to: [orders]
