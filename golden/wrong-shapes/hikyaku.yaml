version: 1
name: wrong-shapes
sources:
  - { name: in, type: stdin }
  - stdin
  - { name: [a], type: file, path: a }
  - { name: [b], type: [file], path: b }
destinations:
  - name: out
    type: http
    url: {{env.URL}}
    body: { "id": 1 }
    headers: [Accept]
    retry: 3
routes:
  - { name: all, from: in, to: [out, ~], transforms: { jq: . } }
  - { name: typed, from: [in], to: [out], transforms: [content_type: [a]] }
