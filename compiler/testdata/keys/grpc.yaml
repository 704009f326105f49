version: 1
name: grpc
sources:
  - {name: calls, type: grpc, listen: ":50051", reflection: false, tls: {cert_file: a.pem, key_file: a.key}, auth: {ip_allow: [10.0.0.0/8]}}
  - {name: feed, type: grpc, url: "grpcs://feed.example.com", method: /shop.Orders/Watch, body: "{}", headers: {X-Tenant: a}, reflection: true, failover_urls: ["grpcs://spare.example.com"], tls: {ca_file: ca.pem}, reconnect: {backoff: 1s}}
destinations:
  - {name: next, type: grpc, url: "grpcs://next.internal:50051", method: /shop.Orders/One, headers: {X-Source: "{{.source}}"}, reflection: true, body: "{}", tls: {ca_file: ca.pem}}
routes:
  - {name: all, from: [calls, feed], to: [next]}
