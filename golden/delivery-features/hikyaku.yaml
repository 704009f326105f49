version: 1
name: delivery-features
sources:
  - { name: in, type: stdin, ordering: { key: "{{.json.account}}" } }
destinations:
  - name: out
    type: group
    strategy: failover
    members:
      - { name: broken, type: fault, fault: { fail: 1, status: 503 } }
      - { type: stdout, format: body }
    retry: { attempts: 1 }
    batch: { max_messages: 10, format: json_array }
    rate_limit: { per_second: 100 }
    deliver_after: 1ms
  - { name: trial, type: fault, shadow: true, sample: 0.25 }
  - { name: pager, type: stderr }
routes:
  - { name: all, from: [in], to: [out, trial] }
notify:
  - { to: [pager] }
server: { admin: { disabled: true } }
