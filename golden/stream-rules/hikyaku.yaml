version: 1
name: stream-rules
sources:
  - { name: a, type: tcp, listen: ":7000", length_bytes: 2, auth: { bearer: { tokens: [x] } } }
  - { name: b, type: http, listen: ":7000" }
  - { name: c, type: udp, listen: ":7000", frame: length, length_bytes: 3 }
  - { name: d, type: schedule, cron: "0 0 31 2 *", timezone: Mars/Olympus, dedupe: { key: "{{.id}}" } }
  - { name: e, type: schedule, interval: 10ms, timezone: UTC }
  - { name: f, type: schedule }
destinations:
  - { name: g, type: tcp, url: "tcp://example.com/path", headers: { A: b } }
  - { name: h, type: udp, url: "udp://{{.json.host}}:1" }
  - name: i
    type: smtp
    url: smtp+plain://me@example.com
    from: nobody
    to: [not an address]
    username: me
    headers: { bcc: x }
    tls: { ca_file: ca.pem }
routes:
  - { name: all, from: [a, b, c, d, e, f], to: [g, h, i] }
