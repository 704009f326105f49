version: 1
name: route-rules
sources:
  - { name: in, type: stdin }
destinations:
  - { name: out, type: stdout, format: body }
routes:
  - { name: neither, from: [in] }
  - { name: both, from: [in], to: [out], router: { type: static, to: [out] } }
  - { name: empty, from: [in], to: [] }
  - { name: static, from: [in], router: { type: static, fallback: [{ type: static, to: [] }] } }
  - { name: rules, from: [in], router: { type: rules, fallback: [{ type: rules, rules: [] }] } }
  - name: deep
    from: [in]
    router:
      <<: &static { type: static, to: [out] }
      fallback:
        - <<: *static
          fallback:
            - <<: *static
              fallback:
                - <<: *static
                  fallback:
                    - <<: *static
                      fallback:
                        - <<: *static
                          fallback:
                            - <<: *static
                              fallback:
                                - <<: *static
                                  fallback:
                                    - <<: *static
