version: 1
name: routers-and-fallbacks
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
  - { name: urgent, type: file, path: urgent.jsonl, format: body }
  - { name: spare, type: file, path: spare.jsonl, format: body }
  - { name: broken, type: fault, fault: { fail: 100% }, retry: { attempts: 1 }, fallback: [spare] }
dead_letter: { type: file, path: dead.jsonl, format: body }
routes:
  - name: tickets
    from: [in]
    router:
      type: rules
      match: all
      rules:
        - { when: msg.json.priority >= 8, to: [urgent, out] }
        - { when: '"billing" in msg.json.tags', to: [out] }
      fallback:
        - { type: static, when: has(msg.json.legacy), to: [broken] }
server:
  admin: { disabled: true }
