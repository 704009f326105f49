# Conditions and programs as Bloblang, VRL and JavaScript write them.
version: 1
name: habits-conditions
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout }
routes:
  - { <<: &r { from: [in], to: [out] }, name: a, filter: 'msg.attributes.mqtt.topic == "a/yes"' }
  - { <<: *r, name: b, filter: has(msg.attributes.kafka.key) }
  - { <<: *r, name: c, filter: 'msg.headers["x-github-event"] == "push"' }
  - { <<: *r, name: d, filter: 'this.type == "order"' }
  - { <<: *r, name: e, filter: '.level == "error"' }
  - { <<: *r, name: f, filter: 'msg.json.type === "order"' }
  - { <<: *r, name: g, filter: 'msg.json.count + 1 > 2' }
  - { <<: *r, name: h, filter: 'msg.bodyText.length > 0' }
  - { <<: *r, name: i, filter: '{{.json.paid}}' }
  - { <<: *r, name: j, filter: "" }
  - { <<: *r, name: k, filter: }
  - { <<: *r, name: l, filter: { type: vrl, source: ".ok" } }
  - { <<: *r, name: m, transforms: [{ jq: "root = this" }] }
  - { <<: *r, name: n, transforms: [{ jq: 'select(.name | test("(?=a)"))' }] }
  - { <<: *r, name: o, transforms: [{ mapping: "root.id = this.id" }] }
  - { <<: *r, name: p, transforms: [{ type: remap, source: "del(.card)" }] }
  - { name: q, from: [in], router: { type: rules, rules: [{ check: msg.json.ok, to: [out] }] } }
