version: 1
name: key-order
sources:
  - { name: plain, type: kafka, brokers: [kafka], topic: a, group: relay }
  - { name: enriched, type: kafka, brokers: [kafka], topic: b, group: relay }
  - { name: unordered, type: kafka, brokers: [kafka], topic: c, group: relay, ordering: { enabled: false } }
destinations:
  - { name: copy, type: kafka, brokers: [kafka], topic: copies }
  - { name: limited, type: kafka, brokers: [kafka], topic: limited, rate_limit: { per_second: 10 } }
  - { name: any-order, type: stdout }
routes:
  - { name: direct, from: [plain], to: [copy, limited] }
  - { name: slow, from: [enriched], transforms: [{ enrich: { url: "http://crm/plan", into: plan } }], to: [copy] }
  - { name: free, from: [unordered], to: [copy, any-order] }
