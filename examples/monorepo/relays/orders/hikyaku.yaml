# Books each order in the ledger.
version: 1
name: orders
include: [../shared/common.yaml]

sources:
  - { name: hooks, type: http, listen: "{{env.LISTEN:-127.0.0.1:8080}}", use: [internal-auth] }

destinations:
  - name: ledger
    type: http
    url: "{{env.LEDGER_URL:-https://ledger.example.com/entries}}"
    use: [patient, accounting]

routes:
  - name: all
    from: [hooks]
    transforms:
      - jq: { file: order.jq }
    to: [ledger]

server:
  admin: { listen: "{{env.ADMIN_LISTEN:-127.0.0.1:9090}}", pprof: true }
