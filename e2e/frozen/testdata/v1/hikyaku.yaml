# What relay/ was generated from. PEER is an HTTP server on loopback.
version: 1
name: frozen
secrets: { KEY: "env:KEY" }
stores:
  - { name: shared, type: redis, addr: "{{env.REDIS}}", username: "{{env.REDIS_USER}}", password: "{{env.REDIS_PASSWORD}}", timeout: 10s }
  - { name: local, type: memory }
buffer: { type: disk, path: buffer.db }
egress: { allow: [127.0.0.1] }
defaults: { retry: { attempts: 2, backoff: 1ms }, circuit_breaker: { min_requests: 1000 } }

sources:
  - { name: payments, type: http, listen: &any "127.0.0.1:0", path: /payments, ack: accepted, ordering: { key: "{{.json.account}}" } }
  - { name: jobs, type: http, listen: *any, path: /jobs, ack: accepted }
  - { name: forms, type: http, listen: *any, path: /forms }
  - { name: checked, type: http, listen: *any, path: /checked }
  - { name: tickets, type: http, listen: *any, path: /tickets, dedupe: { key: "{{.json.ticket}}", ttl: 36500d } }
  - { name: orders, type: http, listen: *any, path: /orders, auth: { bearer: { tokens: ["{{secrets.KEY}}"] }, ip_allow: [127.0.0.1] } }
  - { name: signed, type: http, listen: *any, path: /signed, auth: { webhook: { provider: github, secret: "{{secrets.KEY}}" } } }
  - { name: socket, type: tcp, listen: *any, frame: length }
  - { name: datagrams, type: udp, listen: *any }
  - { name: log, type: file, path: in.jsonl, follow: true }
  - { name: clock, type: schedule, interval: 24h }

destinations:
  - { name: ledger, type: http, url: "{{env.PEER}}/ledger", hold: { max_age: 36500d }, sign: { secret: "{{secrets.KEY}}" } }
  - { name: worker, type: http, url: "{{env.PEER}}/worker", timeout: 1m }
  - { name: crm, type: http, url: "{{env.PEER}}/crm", fallback: [broken] }
  - { name: broken, type: fault, fault: { fail: 100%, status: 400 } }
  - { name: out, type: stdout, format: body }
  - { name: billing, type: stdout, format: body, body: "billing: {{.json.text}}" }
  - { name: shipping, type: stdout, format: body, body: "shipping: {{.json.text}}" }
  - name: pool
    type: group
    strategy: round_robin
    rate_limit: { per_second: 1000 }
    members:
      - { name: east, type: http, url: "{{env.PEER}}/east/{{.json.id}}", compression: gzip }
      - name: west
        type: http
        url: "{{env.PEER}}/west"
        oauth2: { token_url: "{{env.PEER}}/token", client_id: relay, client_secret: "{{secrets.KEY}}" }
  - { name: archive, type: file, path: archive.jsonl, deliver_after: 1ms, batch: { max_wait: 1ms } }
  - { name: trial, type: file, path: trial.jsonl, shadow: true, sample: 0.5 }
  - { name: alerts, type: stderr }

routes:
  - name: payments
    from: [payments]
    transforms:
      - redact: [$.card]
      - headers: { set: { X-Key: "{{secrets.KEY}}" } }
    to: [ledger]
  - { name: jobs, from: [jobs], to: [out, worker] }
  - name: forms
    from: [forms]
    transforms:
      - headers: { set: { X-Key: "{{secrets.KEY}}" } }
    to: [crm]
  - name: checked
    from: [checked]
    transforms:
      - validate: { schema: { type: object, required: [id] } }
    to: [out]
  - name: triage
    from: [tickets]
    router:
      type: ai
      model: llmfake-decisions/clef
      instructions: Pick the team that should answer.
      candidates:
        - { name: billing, description: "Invoices, charges and refunds" }
        - { name: shipping, description: "Parcels, delivery and couriers" }
      cache: { ttl: 1m, store: local }
      history: { key: "{{.json.customer}}", ttl: 36500d, sticky: { enabled: true, mode: always_last } }
      fallback:
        - { type: sticky, history: { key: "{{.json.customer}}" } }
        - { type: static, to: [out] }
  - name: jq
    from: [orders]
    filter: msg.json.type == "jq" && msg.json.items.exists(i, i.price * i.count > 10.0)
    transforms:
      - jq: |
          def total: reduce .[] as {$price, $count} (0; . + $price * $count);
          {
            id, total: (.items | total), zone: "{{env.ZONE}}",
            skus: [.items | sort_by(-.price)[] | select(.count > 0) | .sku | ascii_upcase],
            counts: (.items | group_by(.sku) | map({key: .[0].sku, value: length}) | from_entries),
            running: [foreach .items[] as $i (0; . + $i.count)], first: [limit(1; .items[].sku)],
            user: (.email | capture("(?<name>[^@]+)@").name), host: (.email | split("@") | last | sub("[.]com$"; "")),
            day: (.at | fromdate | strftime("%Y/%m/%d")), note: (.note // "none"), number: (try (.email | tonumber) catch "no"),
            rest: (del(.items, .at) | .id |= . + 1 | with_entries(select(.key != "type"))), text: @base64 "id \(.id)",
            paths: ([paths(numbers)] | length), slice: .email[1:3], root: (.id | sqrt | floor), size: (if .id > 5 then "large" else "small" end)
          }
    to: [out]
  - name: template
    from: [orders]
    filter: msg.json.type == "template" && msg.json.items.exists(i, i.price * i.count > 10.0)
    transforms:
      - enrich: { url: "{{env.PEER}}/customers/{{.json.id}}", into: customer, cache: 1m }
      - template: >-
          {"to": "{{.json.email | upper}}", "tier": {{json .json.customer.tier}}, "note": "{{.json.note | default "none"}}",
          "items": "{{range $n, $i := .json.items}}{{if $n}}, {{end}}{{$i.sku}} at {{printf "%.2f" $i.price}}{{end}}",
          "large": {{and (gt .json.id 5) (eq .source "orders")}}, "hash": "{{sha256 .json.email | truncate 8}}",
          "count": {{len .json.items}}, "first": "{{(index .json.items 0).sku | b64enc}}", "kind": "{{header .headers "x-kind"}}"}
      - codec: json
    to: [out]
  - name: cel
    from: [orders]
    on_filter_error: dead_letter
    filter: >-
      msg.json.type in ["cel", "other"] && !has(msg.json.note) && msg.json.email.matches("^[a-z]+@") &&
      msg.json.email.split("@")[1].upperAscii().startsWith("EXAMPLE") && int(msg.json.id) % 2 == 1 &&
      msg.json.items.filter(i, i.count > 1).map(i, i.sku) == ["b"] && msg.json.items.all(i, size(i.sku) == 1) &&
      timestamp(msg.json.at).getHours("Europe/Paris") == 4 && msg.receivedAt - timestamp(msg.json.at) > duration("1h") &&
      (msg.headers["X-Kind"] == "a" ? "%d".format([7]) : "") == string(msg.json.id)
    transforms:
      - { jq: .email, content_type: text/plain }
      - codec: base64_encode
    to: [out]
  - name: rules
    from: [orders, signed, socket, datagrams, log, clock]
    filter: msg.json.type == "rules"
    on_filter_error: drop
    router:
      type: rules
      rules:
        - { when: msg.json.id == 1, to: [pool] }
        - { when: msg.json.id == 2, to: [trial, archive] }
        - { when: msg.json.id == 7, to: [archive] }
      default: [out]

dead_letter: { type: file, path: dead.jsonl }
notify: [{ on: [dead_letter], to: [alerts] }]
server: { admin: { listen: *any } }
