version: 1
name: partners
secrets: {CLIENT: "env:CLIENT", SIGNING: "env:SIGNING"}
egress: {allow: ["*.example.com"]}
server: {admin: {disabled: true}}
sources:
  - {name: feed, type: https, url: "https://feed.example.com/orders", interval: 1m, split: ".orders[]"}
destinations:
  - name: partner
    type: https
    url: "https://{{.json.partner}}.example.com/orders/{{.json.id}}"
    compression: gzip
    tls: {ca_file: partners.pem}
    oauth2: {token_url: "https://login.example.com/token", client_id: relay, client_secret: "{{secrets.CLIENT}}"}
    sign: {secret: "{{secrets.SIGNING}}", scheme: standard}
routes:
  - name: orders
    from: [feed]
    transforms:
      - enrich: {url: "https://crm.example.com/customers/{{.json.customer}}", into: meta.customer, cache: 5m}
    to: [partner]
