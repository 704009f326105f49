version: 1
name: Pay_ments
secrets:
  STRIPE: env:STRIPE_SECRET
  TOKEN: file:///run/secrets/token
sources:
  - name: stripe
    type: https
    listen: ":8443"
    ack: accepted
    tls: {cert_file: /etc/relay/tls.crt, key_file: /etc/relay/tls.key}
    auth: {webhook: {provider: stripe, secret: "{{secrets.STRIPE}}"}}
  - {name: calls, type: http, listen: ":80"}
destinations:
  - {name: ledger, type: http, url: "https://user:pw@ledger.example.com/in?k={{secrets.TOKEN}}", hold: {max_age: 48h}}
  - name: api
    type: group
    strategy: round_robin
    members: [{name: east, type: http, url: "https://east.example.com"}, {type: http, url: "https://{{env.WEST}}/x"}]
    fallback: [spill]
  - {name: tenant, type: http, url: "https://{{.json.tenant}}.example.com/{{.json.id}}", required: false}
  - {name: trial, type: stdout, shadow: true}
  - {name: spill, type: file, path: /var/spool/relay/spill.jsonl}
routes:
  - name: invoices
    from: [stripe]
    transforms:
      - validate: {schema: {type: object, additionalProperties: false, properties: {amount: {type: number}, customer: {properties: {email: {}}}}}}
      - filter: msg.json.amout > 1 && msg.json.customer.emial != "</script><b>"
      - jq: '{a: .zzz, b: .customer.other}'
    to: [ledger, trial]
  - name: rest
    from: [stripe, calls]
    filter: msg.json.type.startsWith("charge.")
    router:
      type: rules
      rules:
        - {when: 'msg.json.amount > 1000 && msg.json.currency == "eur"', to: [api, ledger]}
        - {when: has(msg.json.tenant), to: [tenant]}
      default: [spill]
dead_letter: {type: file, path: dead/letters.jsonl}
buffer: {type: disk, path: buffer.db}
