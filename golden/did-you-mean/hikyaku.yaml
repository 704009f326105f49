version: 1
name: did-you-mean
secrets:
  TOKEN: env:TOKEN
sources:
  - { name: shop, type: stdn }
  - { name: hook, type: http, lisen: ":8080" }
destinations:
  - name: out
    type: http
    url: http://127.0.0.1/{{secrets.TOKN}}
    retry: { jitter: ful, maxBackoff: 1s }
  - { name: queue, type: kafka, topic: orders }
routes:
  - { name: a, from: [shp], too: [out], filter: msg.jsn.a }
  - { name: b, from: [hook], to: [elsewhere], transforms: [codec: base64encode, jqq: .] }
sever: {}
