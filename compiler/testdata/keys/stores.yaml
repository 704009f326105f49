version: 1
name: keys
secrets: { KEY: "env:KEY" }
sources: [{ name: hook, type: stdin }]
destinations: [{ name: out, type: stdout }, { name: disk, type: stderr }]
routes: [{ name: all, from: [hook], to: [out] }]
stores:
  - { name: local, type: memory }
  - name: one
    type: redis
    addr: "127.0.0.1:1"
    username: u
    password: "{{secrets.KEY}}"
    db: 1
    key_prefix: p
    retry: { attempts: 2 }
    circuit_breaker: { min_requests: 5 }
    tls: { enabled: true, cert_file: c, key_file: k, ca_file: a, client_ca_file: a, server_name: s, insecure_skip_verify: false }
  - { name: watched, type: redis, sentinel: { master_name: m, password: "{{secrets.KEY}}", addrs: ["127.0.0.1:1"] } }
  - { name: sharded, type: redis, cluster: { addrs: ["127.0.0.1:1"] } }
