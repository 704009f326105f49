version: 1
name: outbound-rules
egress: {allow: ["https://api.example.com"]}
sources:
  - name: feed
    type: http
    url: "http://feed.example.com/?after={{.json.id}}"
    tls: {ca_file: ca.pem}
    split: ".items["
  - {name: in, type: stdin, split: ".[]"}
destinations:
  - name: api
    type: group
    members:
      - type: https
        url: https://api.example.com
        headers: {authorization: key, Content-Encoding: br}
        compression: gzip
        oauth2: {token_url: "https://login.example.com", client_id: a, client_secret: b, params: {grant_type: password}}
        sign: {secret: s, scheme: standard, header: X-Sig}
  - {name: out, type: stdout, format: body, idempotency_header: X-Key}
dead_letter: {type: https, url: "https://dead.example.com", compression: zstd, sign: {secret: s, header: X-Sig, timestamp_header: x-sig}}
routes:
  - name: all
    from: [feed, in]
    transforms:
      - {enrich: {url: "https://crm.example.com", method: POST, cache: 1m, into: meta..customer}, content_type: text/plain}
    to: [api, out]
