# Prices each request for a quote with the team's own Go.
version: 1
name: quotes
include: [../shared/common.yaml]

sources:
  - { name: requests, type: http, listen: "{{env.LISTEN:-127.0.0.1:8081}}", use: [internal-auth] }

destinations:
  - name: sales
    type: http
    url: "{{env.SALES_URL:-https://sales.example.com/quotes}}"
    use: [patient]

routes:
  - name: all
    from: [requests]
    transforms:
      - jq: { file: quote.jq }
      - go: ../../internal/pricing.Apply
    to: [sales]

server:
  admin: { listen: "{{env.ADMIN_LISTEN:-127.0.0.1:9091}}" }
