version: 1
name: outbound
secrets: {KEY: "env:KEY"}
egress: {allow: ["*.example.com", 10.1.0.0/16], allow_private: true}
sources:
  - name: feed
    type: https
    url: https://feed.example.com/items
    method: POST
    headers: {Accept: application/json}
    body: '{"state": "open"}'
    interval: 1m
    timeout: 5s
    retry: {attempts: 2}
    split: ".items[]"
    tls: {ca_file: ca.pem}
    oauth2: &oauth2
      token_url: https://login.example.com/token
      client_id: relay
      client_secret: "{{secrets.KEY}}"
      scopes: [read]
      audience: api
      params: {resource: items}
      client_auth: body
destinations:
  - name: api
    type: https
    url: "https://{{.json.tenant}}.example.com/items"
    tls: {cert_file: relay.pem, key_file: relay.key}
    oauth2: *oauth2
    compression: gzip
    sign: {secret: "{{secrets.KEY}}", scheme: hmac, header: X-Sig, algo: sha512, prefix: "v1=", encoding: base64, timestamp_header: X-Time}
routes:
  - name: items
    from: [feed]
    transforms:
      - enrich:
          url: "https://crm.example.com/{{.json.customer}}"
          method: GET
          headers: {X-Key: "{{secrets.KEY}}"}
          into: meta.customer
          timeout: 1s
          cache: 5m
          on_error: skip
    to: [api]
