version: 1
name: streams
sources:
  - {name: lines, type: tcp, listen: ":7000", frame: length, length_bytes: 2, auth: {ip_allow: [10.0.0.0/8]}}
  - {name: sensors, type: udp, listen: ":7000", tls: {cert_file: a.pem, key_file: a.key}}
  - {name: nightly, type: schedule, cron: "0 3 * * *", timezone: Europe/Madrid, body: go, headers: {X-Job: nightly}}
  - {name: often, type: schedule, interval: 1m}
destinations:
  - {name: stream, type: tcp, url: "tls://logs.example.com:6514", body: "{{.id}}", frame: length, length_bytes: 4, tls: {ca_file: ca.pem}}
  - {name: packets, type: udp, url: "udp://127.0.0.1:514", frame: raw}
  - {name: sealed, type: udp, url: "dtls://logs.example.com:6514", frame: length, length_bytes: 2, body: "{{.id}}", tls: {ca_file: ca.pem}}
  - name: mail
    type: smtp
    url: smtp://mail.example.com
    from: Relay <relay@example.com>
    to: [ops@example.com, "{{.json.owner}}"]
    subject: "About {{.id}}"
    body: "{{.json.text}}"
    tls: {ca_file: ca.pem}
    username: relay
    password: "{{env.PASSWORD}}"
    headers: {X-Source: "{{.source}}"}
routes:
  - {name: all, from: [lines, sensors, nightly, often], to: [stream, packets, sealed, mail]}
