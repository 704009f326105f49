version: 1
name: alias-expansion
sources: [{ name: in, type: stdin }]
destinations: [{ name: out, type: stdout }]
routes:
  - name: all
    from: [in]
    router:
      type: static
      to: [out]
      fallback:
        - &a { type: static, when: msg.json.n > 1, to: [out] }
        - &b { type: static, to: [out], fallback: [*a, *a, *a, *a, *a, *a, *a, *a] }
        - &c { type: static, to: [out], fallback: [*b, *b, *b, *b, *b, *b, *b, *b] }
        - &d { type: static, to: [out], fallback: [*c, *c, *c, *c, *c, *c, *c, *c] }
        - &e { type: static, to: [out], fallback: [*d, *d, *d, *d, *d, *d, *d, *d] }
